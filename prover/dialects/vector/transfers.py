"""Ops that move a vector from or to a window of a tensor or memref."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any

from prover.dialects.vector.shapes import remapped, vector_shape
from prover.ir import affine, codecs
from prover.ir.description import Attribute, Read, Written, describes
from prover.ir.ops import Op, Operands, Value
from prover.ir.sizes import (
    Along,
    Axis,
    Inside,
    Mirror,
    Narrowing,
    Rule,
    Sized,
    axes,
    each_dim,
    rank,
    renumbered,
    with_twins,
)
from prover.ir.types import MemRefType, Strided, element_type, static_shape

PermutationMap = Annotated[affine.AffineMap, Attribute("permutation_map", codecs.AFFINE_MAP)]
InBounds = Annotated[tuple[bool, ...], Attribute("in_bounds", codecs.list_of(codecs.BOOLEAN))]


@dataclass(frozen=True)
class Window:
    """How a vector lies in its base."""

    # For each dim of the vector, the dim of the base that it runs along. None repeats one element.
    dims: tuple[int | None, ...]
    # In each dim of the base, how many elements are moved.
    shape: tuple[int, ...]
    # The dims of the base whose end the vector may pass.
    padded: frozenset[int]
    # It has the dims in `spanned`, whatever their order in the vector.
    mask: Value | None

    @property
    def spanned(self) -> list[int]:
        return sorted(dim for dim in self.dims if dim is not None)


class Transfer(Sized):
    base: Value
    indices: Operands

    @property
    def vector(self) -> Value:
        raise NotImplementedError

    @cached_property
    def window(self) -> Window:
        return self._along_last_dims(None)

    def _window(self, dims: tuple[int | None, ...], padded: frozenset[int], mask: Value | None) -> Window:
        sizes = dict(zip(dims, vector_shape(self.vector.type), strict=True))
        return Window(dims, tuple(sizes.get(dim, 1) for dim in range(len(self.indices))), padded, mask)

    def _along_last_dims(self, mask: Value | None) -> Window:
        dims = range(len(self.indices) - len(vector_shape(self.vector.type)), len(self.indices))
        return self._window(tuple(dim if dim >= 0 else None for dim in dims), frozenset(), mask)

    def _permuted(self, map_: affine.AffineMap, in_bounds: tuple[bool, ...], mask: Value | None) -> Window:
        dims = tuple(at.number if isinstance(at, affine.Position) else None for at in map_.results)
        padded = (dim for dim, fits in zip(dims, in_bounds, strict=True) if dim is not None and not fits)
        return self._window(dims, frozenset(padded), mask)

    def lane_axes(self) -> list[Axis]:
        """The dims of the vector that a mask has, in its order."""
        return [Axis(self.vector, self.window.dims.index(dim)) for dim in self.window.spanned]

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Along, self.base, "indices")
        for lanes, dim in zip(self.lane_axes(), self.window.spanned, strict=True):
            is_free = dim in self.window.padded or self.window.mask
            yield Along(Axis(self.base, dim), lanes) if is_free else Inside(Axis(self.base, dim), 0, lanes, 1)
        if self.window.mask:
            yield from map(Mirror, self.lane_axes()[::-1], axes(self.window.mask)[::-1])
        if isinstance(self, Writing):
            yield from each_dim(Mirror, self.base, *self.results)
        elif isinstance(self, MaskedLoad):
            yield from each_dim(Mirror, self.passthru, self.vector)

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        lanes, lost = edit.lost(self.vector), edit.lost(self.base)
        kept = [dim for dim in range(rank(self.vector)) if dim not in lanes]
        return self._with_dims(kept, -len(lost), partial(renumbered, lost=lost))

    def with_twin_dims(self, twinned: Callable[[Value], set[int]]) -> dict[str, Any]:
        lanes, twins = twinned(self.vector), twinned(self.base)
        kept = [dim for dim in range(rank(self.vector)) for _ in range(1 + (dim in lanes))]
        return self._with_dims(kept, len(twins), partial(with_twins, twinned=twins))

    def _with_dims(self, kept: list[int], growth: int, names: Callable[[list[int]], tuple[int, ...]]) -> dict[str, Any]:
        """`kept` has a dim of the vector once for each dim that it becomes."""
        if not isinstance(self, TransferRead | TransferWrite):
            return {}
        results = [
            at for dim, at in enumerate(self.map.results) for _ in range(min(kept.count(dim), 2 if at == 0 else 1))
        ]
        map_ = remapped(tuple(results), self.map.dim_count + growth, names)
        return {"map": map_, "in_bounds": tuple(self.in_bounds[dim] for dim in kept)}

    def why_unmodelled(self) -> str | None:
        lanes = vector_shape(self.vector.type)
        if element_type(self.base.type) != element_type(self.vector.type):
            return f"a {self.name} between {self.base.type} and {self.vector.type} is not modelled"
        if isinstance(self, TransferRead | TransferWrite):
            return None
        if set(lanes[: max(len(lanes) - len(static_shape(self.base.type)), 0)]) - {1}:
            return f"a {self.name} with more dims than its memref is not modelled"
        return why_not_adjacent(self, self.base) if lanes[-1:] > (1,) else None


def why_not_adjacent(op: Op, base: Value) -> str | None:
    """MLIR lowers such an op to one access of adjacent elements, whatever the memref's stride."""
    layout = base.type.layout if isinstance(base.type, MemRefType) else None
    if isinstance(layout, Strided) and layout.strides[-1:] != (1,):
        return f"a {op.name} on a memref whose last stride is not 1 is not modelled"
    if isinstance(layout, str) and op.name not in ("vector.load", "vector.store"):
        return f"a {op.name} on a memref with an affine layout is not modelled"
    return None


class Reading(Transfer):
    @property
    def vector(self) -> Value:
        return self.results[0]

    @property
    def fallback(self) -> Value | None:
        """What a lane holds that is not read."""
        return None


class Writing(Transfer):
    source: Value

    @property
    def vector(self) -> Value:
        return self.source


@describes("vector.transfer_read")
class TransferRead(Reading):
    base: Read
    indices: Operands
    padding: Value
    mask: Value | None
    map: PermutationMap
    in_bounds: InBounds

    @cached_property
    def window(self) -> Window:
        return self._permuted(self.map, self.in_bounds, self.mask)

    @property
    def fallback(self) -> Value:
        return self.padding


@describes("vector.transfer_write")
class TransferWrite(Writing):
    source: Value
    base: Written
    indices: Operands
    mask: Value | None
    map: PermutationMap
    in_bounds: InBounds

    @cached_property
    def window(self) -> Window:
        return self._permuted(self.map, self.in_bounds, self.mask)


@describes("vector.load", ignored=("nontemporal",))
class Load(Reading):
    base: Read
    indices: Operands


@describes("vector.store", ignored=("nontemporal",))
class Store(Writing):
    source: Value
    base: Written
    indices: Operands


@describes("vector.maskedload")
class MaskedLoad(Reading):
    base: Read
    indices: Operands
    mask: Value
    passthru: Value

    @cached_property
    def window(self) -> Window:
        return self._along_last_dims(self.mask)

    @property
    def fallback(self) -> Value:
        return self.passthru


@describes("vector.maskedstore")
class MaskedStore(Writing):
    base: Written
    indices: Operands
    mask: Value
    source: Value

    @cached_property
    def window(self) -> Window:
        return self._along_last_dims(self.mask)
