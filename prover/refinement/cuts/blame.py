"""Adds to a refutation where AFTER first goes wrong."""

from contextlib import suppress
from dataclasses import replace

from prover.dialects.arith.elementwise import Elementwise
from prover.interpreter.values import Concrete, InconclusiveError, Index, element_of, shape_of, show_shape
from prover.ir.assumptions import Legality
from prover.ir.ops import Op, Value
from prover.ir.types import ScalarType, element_type
from prover.refinement.cuts.divergence import Divergence, divergence, producers, runs_of
from prover.refinement.cuts.kinds import is_deep, nested
from prover.refinement.search.comparison import Failure
from prover.refinement.search.refutation import _grid, _text
from prover.refinement.tasks import Blame, Grid, Outcome, Pair

_MAX_NAMED_OPS = 4


def with_blame(outcome: Outcome, pair: Pair, failure: Failure, legality: Legality) -> Outcome:
    """Where nothing earlier is found, the op at the refutation's own location is the first."""
    place, blame = outcome.result.location, None
    with suppress(InconclusiveError):
        runs = None if failure.undefined else runs_of(pair.before, pair.after, failure, legality)
        if runs and (found := divergence(runs, failure.result)):
            blame = _blame(found)
            place = producers(runs.after.function)[found.found].location
    is_model = is_deep(pair.before) or is_deep(pair.after)
    is_news = is_model or place != outcome.result.location
    result = replace(outcome.result, diverges_at=place)
    return replace(outcome, result=result, blame=blame if is_news else None, is_model=is_model)


def _blame(found: Divergence) -> Blame:
    type_, contents, indices = element_type(found.found.type), found.contents, found.indices
    if indices is None:
        wanted, given = (f"shape {show_shape(shape_of(content))}" for content in contents)
        difference = f"has {given}, and should have {wanted}"
    else:
        wanted, given = (_text(element_of(*each), type_) for each in zip(contents, indices, strict=True))
        difference = f"at {list(indices[1])} " * bool(indices[1]) + f"is {given}, and should be {wanted}"
    original = producers(found.runs.before.function).get(found.wanted)
    return Blame(
        op=_summary(found.found, producers(found.runs.after.function)[found.found]),
        difference=f"{found.found.name or 'its result'} {difference}",
        original=f"{_summary(found.wanted, original)}, at {original.location}" if original else found.wanted.name,
        sides=tuple(_row(content, type_, at) for content, at in zip(contents, indices or (), strict=False)),
        indices=indices,
    )


def _row(content: Concrete, type_: ScalarType, index: Index) -> Grid:
    grid = _grid(content, type_, index)
    at = [start[:-1] for start in grid.starts].index(index[:-1])
    return Grid(grid.shape, grid.starts[at : at + 1], grid.rows[at : at + 1])


def _summary(value: Value, op: Op) -> str:
    """`%5 = linalg.generic { arith.subf, math.exp }`"""
    names = [inner.name for inner in nested(op)[1:] if isinstance(inner, Elementwise) and op.name == "linalg.generic"]
    body = ", ".join(names[:_MAX_NAMED_OPS] + ["..."] * (len(names) > _MAX_NAMED_OPS))
    return f"{value.name} = " * bool(value.name) + op.name + f" {{ {body} }}" * bool(body)
