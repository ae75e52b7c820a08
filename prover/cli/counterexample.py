"""Lays out a counterexample: the failed obligation, the inputs, and the two results side by side."""

from itertools import zip_longest

from prover.refinement.tasks import Grid, Outcome

_OBLIGATIONS = {"defined": "AFTER is defined", "shape": "the shapes agree", "element": "the elements agree"}
_EMPTINESS = {
    True: "Only empty tensors show this: with --assume-nonempty there is no counterexample.",
    None: "This input has an empty tensor. Whether a non-empty one fails too is undecided.",
}
_UNDETERMINED = "undetermined"


def describe(outcome: Outcome) -> list[str]:
    found = outcome.result.counterexample
    if found is None:
        return []
    lines = [f"failed obligation: {_OBLIGATIONS[found.obligation]}", "input:" if found.arguments else "input: none"]
    for argument, grid in zip(found.arguments, outcome.inputs, strict=True):
        if argument.shape is None:
            lines.append(f"  {argument.name}: {argument.type} = {grid.rows[0][0]}")
            continue
        lines += [f"  {argument.name}: {argument.type}, {_caption(grid)}", *(f"    {row}" for row in _rows(grid, None))]
        if argument.overrides:
            lines.append(
                "    at row-major offsets: " + ", ".join(f"{at} is {value}" for at, value in argument.overrides)
            )
    if outcome.sides:
        named = zip(("before", "after"), outcome.sides, strict=True)
        left, right = ([f"{name}, {_caption(grid)}", *_rows(grid, found.index)] for name, grid in named)
        width = max(map(len, left)) + 4
        lines += [f"result {found.result}:", *(f"  {a:<{width}}{b}" for a, b in zip_longest(left, right, fillvalue=""))]
    if any(_UNDETERMINED in row for grid in (*outcome.inputs, *outcome.sides) for row in grid.rows):
        lines.append("? is an undetermined element, such as poison or one of tensor.empty.")
    return lines + ([_EMPTINESS[found.needs_empty]] if found.needs_empty is not False else [])


def _caption(grid: Grid) -> str:
    if not grid.shape:
        return "one element"
    caption = "shape " + "x".join(map(str, grid.shape))
    if not grid.rows:
        return f"{caption} (empty)"
    spans = [*[1] * len(grid.shape), len(grid.rows), len(grid.rows[0])][-len(grid.shape) :]
    if tuple(spans) == grid.shape:
        return caption
    window = (
        f"{start}:{start + span}" if span > 1 else str(start) for start, span in zip(grid.origin, spans, strict=True)
    )
    return f"{caption}, showing [{', '.join(window)}]"


def _rows(grid: Grid, marked: tuple[int, ...] | None) -> list[str]:
    mark = None if marked is None else [0, 0, *(at - start for at, start in zip(marked, grid.origin, strict=True))][-2:]
    cells = [["?" if cell == _UNDETERMINED else cell for cell in row] for row in grid.rows]
    width = max((len(cell) for row in cells for cell in row), default=0)
    return [
        "".join(f"{f'[{cell}]' if mark == [y, x] else f'{cell} ':>{width + 2}}" for x, cell in enumerate(row))
        for y, row in enumerate(cells)
    ]
