"""Lays out a counterexample: the failed obligation, the inputs, and the two results side by side."""

import math
from itertools import zip_longest

from prover.refinement.results import Argument
from prover.refinement.tasks import Grid, Outcome

_OBLIGATIONS = {
    "defined": "AFTER is defined",
    "shape": "the shapes agree",
    "element": "the elements agree",
    "alias": "the results view the same memory",
}
_EMPTINESS = {
    True: "Only empty tensors show this: with --assume-nonempty there is no counterexample.",
    None: "This input has an empty tensor. Whether a non-empty one fails too is undecided.",
}
_POISON = "poison"


def describe(outcome: Outcome) -> list[str]:
    found = outcome.result.counterexample
    if found is None:
        return []
    lines = [f"failed obligation: {_OBLIGATIONS[found.obligation]}", "input:" if found.arguments else "input: none"]
    for argument, grid in zip(found.arguments, outcome.inputs, strict=True):
        if argument.shape is None:
            lines.append(f"  {argument.name}: {argument.type} = {grid.rows[0][0]}")
            continue
        caption = _caption(grid) if argument.strides is None else _memref_caption(argument, grid)
        lines += [f"  {argument.name}: {argument.type}, {caption}", *(f"    {row}" for row in _rows(grid, None))]
        if argument.overrides:
            lines.append(
                "    at row-major offsets: " + ", ".join(f"{at} is {value}" for at, value in argument.overrides)
            )
    if outcome.sides:
        named = zip(("before", "after"), outcome.sides, strict=True)
        left, right = ([f"{name}, {_caption(grid)}", *_rows(grid, found.index)] for name, grid in named)
        width = max(map(len, left)) + 4
        subject = f"{found.memory} in the end" if found.memory else f"result {found.result}"
        lines += [f"{subject}:", *(f"  {a:<{width}}{b}" for a, b in zip_longest(left, right, fillvalue=""))]
    if any(_POISON in row for grid in (*outcome.inputs, *outcome.sides) for row in grid.rows):
        lines.append("? is poison, such as an element of tensor.empty.")
    return lines + ([_EMPTINESS[found.needs_empty]] if found.needs_empty is not False else [])


def _is_whole(grid: Grid) -> bool:
    return sum(map(len, grid.rows)) == math.prod(grid.shape)


def _caption(grid: Grid) -> str:
    if not grid.shape:
        return "one element"
    return (
        "shape "
        + "x".join(map(str, grid.shape))
        + (" (empty)" if not grid.rows else "" if _is_whole(grid) else " (in part)")
    )


def _memref_caption(argument: Argument, grid: Grid) -> str:
    layout = f"sizes {list(argument.shape or ())}, strides {list(argument.strides or ())}, offset {argument.offset}"
    return layout + f", in a {argument.buffer}" * bool(argument.buffer) + " (in part)" * (not _is_whole(grid))


def _rows(grid: Grid, marked: tuple[int, ...] | None) -> list[str]:
    """Where the layout does not tell, each row is labelled with the index at which it starts."""
    is_plain = _is_whole(grid) and (len(grid.shape) <= 2 or len(grid.rows) == 1)
    labels = ["" if is_plain else ",".join(map(str, start)) + ":" for start in grid.starts]
    rows = [["?" if cell == _POISON else cell for cell in row] for row in grid.rows]
    width = 2 + max((len(cell) for row in rows for cell in row), default=0)
    lines = []
    for label, start, row in zip(labels, grid.starts, rows, strict=True):
        indices = [(*start[:-1], start[-1] + column) if start else () for column in range(len(row))]
        cells = (f"[{cell}]" if index == marked else f"{cell} " for index, cell in zip(indices, row, strict=True))
        lines.append(label.ljust(max(map(len, labels))) + "".join(cell.rjust(width) for cell in cells))
    return lines
