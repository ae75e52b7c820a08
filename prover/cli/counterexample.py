"""Lays out a counterexample: the failed obligation, the inputs, and the two results side by side."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from prover.refinement.results import Argument, Counterexample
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
    if outcome.is_model:
        return [*_blamed(outcome), _brief_input(found.arguments), *_notes(outcome, found)]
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
        subject = f"{found.memory} in the end" if found.memory else f"result {found.result}"
        lines += [f"{subject}:", *_side_by_side(outcome.sides, found.index)]
    return [*lines, *_blamed(outcome), *_notes(outcome, found)]


def _side_by_side(sides: Sequence[Grid], mark: tuple[int, ...] | None) -> list[str]:
    named = zip(("before", "after"), sides, strict=True)
    left, right = ([f"{name}, {_caption(grid)}", *_rows(grid, mark)] for name, grid in named)
    width = max(map(len, left)) + 4
    return [f"  {a:<{width}}{b}" for a, b in zip_longest(left, right, fillvalue="")]


def _blamed(outcome: Outcome) -> list[str]:
    if (blame := outcome.blame) is None:
        return []
    lines = [f"diverges at {outcome.result.diverges_at}: {blame.op}", f"  {blame.difference}"]
    lines.append(f"  in BEFORE that is {blame.original}")
    if outcome.is_model and blame.indices and blame.indices[1]:
        rows = [_cells(grid, index)[0] for grid, index in zip(blame.sides, blame.indices, strict=True)]
        width = 1 + max(len(cell) for row in rows for cell in row)
        for name, row in zip(("before", "after "), rows, strict=True):
            lines.append(f"  {name} {''.join(cell.rjust(width) for cell in row)}")
    return lines


def _brief_input(arguments: Sequence[Argument]) -> str:
    """The sizes that the types leave open, and the scalars that are no mere handles."""
    chosen = [
        f"{one.name} = {one.value}" if one.shape is None else f"{one.name} of shape {'x'.join(map(str, one.shape))}"
        for one in arguments
        if (one.shape is None and not one.type.startswith("!")) or "?" in one.type
    ]
    return f"input: {', '.join(chosen)}{'; ' * bool(chosen)}--json has the elements of all {len(arguments)} arguments"


def _notes(outcome: Outcome, found: Counterexample) -> list[str]:
    lines = []
    shown = (outcome.blame.sides if outcome.blame else ()) if outcome.is_model else (*outcome.inputs, *outcome.sides)
    if any(_POISON in row for grid in shown for row in grid.rows):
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
    rows = _cells(grid, marked)
    width = 2 + max((len("?" if cell == _POISON else cell) for row in grid.rows for cell in row), default=0)
    return [
        label.ljust(max(map(len, labels))) + "".join(cell.rjust(width) for cell in row)
        for label, row in zip(labels, rows, strict=True)
    ]


def _cells(grid: Grid, marked: tuple[int, ...] | None) -> list[list[str]]:
    rows = []
    for start, row in zip(grid.starts, grid.rows, strict=True):
        indices = [(*start[:-1], start[-1] + column) if start else () for column in range(len(row))]
        cells = ("?" if cell == _POISON else cell for cell in row)
        rows.append([f"[{cell}]" if at == marked else f"{cell} " for at, cell in zip(indices, cells, strict=True)])
    return rows
