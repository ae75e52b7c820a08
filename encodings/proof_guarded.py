"""Guesses that the types cannot justify. `opt` applies them where the ops that compute the sizes prove them right."""

import itertools

from prover.rules import Collapse, Expand, ExtractSlice, Value, folder, require

from .grouping import Grouping, splits
from .inverses import EXPAND_OF_COLLAPSE

_MAX_GUESSES = 64


@folder(
    "op = expand_shape(collapse_shape(x)) | collapse_shape(expand_shape(x))", expected="refuted", proof_guarded=True
)
def round_trip_by_proof(x: Value, op: Value) -> Value:
    """Two reshapes that end at the sizes that they began with."""
    require(x.shape.is_compatible(op.shape))
    return x.cast(op.shape)


@folder(EXPAND_OF_COLLAPSE, expected="refuted", proof_guarded=True)
def compose_expand_of_collapse_by_proof(x: Value, collapse: Collapse, expand: Expand) -> Value | None:
    """Into one reshape: of those that verify, the one that keeps the most dims whose size is passed on."""
    require(0 < min(x.rank, expand.rank) < max(x.rank, expand.rank))
    expands = x.rank < expand.rank

    def reshaped(groups: Grouping) -> Value:
        return x.expand_shape(groups, expand.sizes) if expands else x.collapse_shape(groups)

    def passed_on(groups: Grouping) -> int:
        pairs = [(at, group[0]) if expands else (group[0], at) for at, group in enumerate(groups) if len(group) == 1]
        return sum(bool(x.dim(old) == expand.sizes[new]) for old, new in pairs)

    guesses = itertools.islice(splits(range(max(x.rank, expand.rank)), min(x.rank, expand.rank)), _MAX_GUESSES)
    fitting = [groups for groups in guesses if reshaped(groups).verifies & (reshaped(groups).type == expand.type)]
    return reshaped(max(fitting, key=passed_on)) if fitting else None


@folder("op = extract_slice(x)", expected="refuted", proof_guarded=True)
def whole_slice_by_proof(x: Value, op: ExtractSlice) -> Value:
    """A slice whose sizes are those of its source."""
    require(offset.folded() == 0 for offset in op.offsets)
    require(x.shape.is_compatible(op.shape))
    return x.cast(op.shape)
