"""Whether two functions have memory to compare. Importing this loads no op on memrefs."""

from collections.abc import Collection
from itertools import zip_longest

from prover.ir import syntax
from prover.ir.graph import defined_values
from prover.ir.ops import Function
from prover.ir.types import MemRefType, TensorType, Type, parse_type, static_shape


def _types(signature: str) -> list[list[Type]]:
    lists = (syntax.entries(side) if side.startswith("(") else [side] for side in syntax.split(signature, "->"))
    return [list(map(parse_type, names)) for names in lists]


def _corresponds(before: Type, after: Type, is_result: bool) -> bool:
    """Bufferization looks through the casts of a result, so its type may say more or less of its sizes."""
    if not isinstance(after, MemRefType) or before != TensorType(static_shape(before), after.element):
        return before == after
    dims = zip_longest(static_shape(before), after.shape, fillvalue=-1)
    return all(old == new or (is_result and None in (old, new) and -1 not in (old, new)) for old, new in dims)


def signatures_correspond(before: str, after: str) -> bool:
    """Bufferization may turn a tensor into a memref of any layout."""
    if before == after or "memref<" not in after or not before.startswith("(") or not after.startswith("("):
        return before == after
    return all(
        len(old) == len(new) and all(_corresponds(*types, is_result) for types in zip(old, new, strict=True))
        for old, new, is_result in zip(_types(before), _types(after), (False, True), strict=True)
    )


def closed(before: Function, after: Function, read_only: Collection[int] = ()) -> tuple[Function, Function]:
    """The two with one signature, which has no memref. Raises `UnsupportedError`.

    `read_only` numbers the tensor arguments that are marked as not writable.
    """
    if not any(isinstance(value.type, MemRefType) for side in (before, after) for value in defined_values(side.body)):
        return before, after
    from prover.refinement.memref.closing import threaded_pair

    return threaded_pair(before, after, read_only)
