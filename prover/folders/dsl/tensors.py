"""Tensors as a folder sees and builds them: reshapes, casts, slices, `empty` and constants."""

import itertools
import operator
from collections.abc import Iterable, Sequence

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects import shape_rules
from prover.folders.dsl.indices import DimOf, Index, IndexLike, as_index
from prover.folders.dsl.nodes import Node, new_ops_verify
from prover.folders.dsl.shapes import Dim, DimLike, Shape, Type
from prover.folders.dsl.symbols import Condition, Number, Symbolic, Truth, every
from prover.ir.ops import Groups

Indices = Iterable[IndexLike]
GroupsLike = Iterable[Iterable[int]]


class Value(Node):
    """A tensor. `==` asks whether two are one SSA value. The methods that are named after ops build them."""

    # It has a use that the pattern does not show.
    _is_shared: Term = logic.FALSE

    def __init__(self, shape: Shape, element: Type) -> None:
        self.shape, self.element = shape, element

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> Type:
        return Type(self.element._code, self.shape)

    @property
    def has_one_use(self) -> Condition:
        return ~Condition(self._is_shared)

    @property
    def verifies(self) -> Condition:
        """Whether MLIR's verifier accepts the new ops that compute this."""
        return new_ops_verify(self)

    def dim(self, position: int) -> Index:
        return DimOf(self, position, folds=True)

    def dims(self, positions: Iterable[int] | None = None) -> list[Index]:
        return [self.dim(position) for position in (range(self.rank) if positions is None else positions)]

    def collapse_shape(self, groups: GroupsLike) -> "Value":
        return Collapse(self, _as_groups(groups))

    def expand_shape(self, groups: GroupsLike, sizes: Indices) -> "Value":
        return Expand(self, _as_groups(groups), _as_indices(sizes))

    def cast(self, shape: Iterable[DimLike]) -> "Value":
        return Cast(self, Shape(shape))

    def extract_slice(self, offsets: Indices, sizes: Indices, strides: Indices, dropped: Iterable[int] = ()) -> "Value":
        return ExtractSlice(self, *map(_as_indices, (offsets, sizes, strides)), dropped=tuple(sorted(set(dropped))))

    def insert_slice(self, dest: "Value", offsets: Indices, sizes: Indices, strides: Indices) -> "Value":
        offsets, sizes, strides = map(_as_indices, (offsets, sizes, strides))
        return InsertSlice(self, as_value(dest), offsets, sizes, strides, dropped_dims(sizes, self.shape))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and self._is_identical(other)

    __hash__ = Symbolic.__hash__

    def _can_be(self, other: Node) -> Truth:
        if not isinstance(other, Value):
            return False
        sizes = (Number(a._size) == Number(b._size) for a, b in zip(self.shape, other.shape, strict=False))
        return every([self.type == other.type, *sizes])


def as_value(value: object) -> Value:
    if not isinstance(value, Value):
        raise TypeError(f"expected a tensor Value, not a {type(value).__name__}")
    return value


def _as_groups(groups: GroupsLike) -> Groups:
    return tuple(tuple(map(operator.index, group)) for group in groups)


def _as_indices(indices: Indices) -> tuple[Index, ...]:
    return tuple(map(as_index, indices))


def _shape_of(indices: Iterable[Index]) -> Shape:
    return Shape(index._dim for index in indices)


def _is_well_formed(shape: Shape) -> Condition:
    return every(dim.is_dynamic | (Number(dim._size) >= 0) for dim in shape)


class Reshape(Value):
    """`tensor.collapse_shape` or `tensor.expand_shape`."""

    source: Value
    groups: Groups


class Collapse(Reshape):
    def __init__(self, source: Value, groups: Groups) -> None:
        super().__init__(Shape(source.shape[group].product for group in groups), source.element)
        self.source, self.groups, self._operands = source, groups, (source,)

    def _verifies(self) -> Truth:
        return every(
            [
                shape_rules.holds(
                    shape_rules.collapse_shape(self.source.shape._for_rules, self.groups, self.shape._for_rules)
                )
            ]
        )


class Expand(Reshape):
    def __init__(self, source: Value, groups: Groups, sizes: tuple[Index, ...]) -> None:
        super().__init__(_shape_of(sizes), source.element)
        self.source, self.groups, self.sizes, self._operands = source, groups, sizes, (source, *sizes)

    def _verifies(self) -> Truth:
        result = self.shape._for_rules
        fits = shape_rules.expand_shape(self.source.shape._for_rules, self.groups, result, result)
        return every([_is_well_formed(self.shape), shape_rules.holds(fits)])


class Cast(Value):
    def __init__(self, source: Value, shape: Shape) -> None:
        # A dim that is dynamic here has the runtime size of the source's.
        dims = (Dim(dim._static, dim.join(was)._size) for dim, was in zip(shape, source.shape, strict=False))
        super().__init__(Shape(dims) if len(shape) == source.rank else shape, source.element)
        self.source, self._operands = source, (source,)

    def _verifies(self) -> Truth:
        fits = shape_rules.cast(self.source.shape._for_rules, self.shape._for_rules)
        return every([_is_well_formed(self.shape), shape_rules.holds(fits)])


class Slice(Value):
    """`tensor.extract_slice` or `tensor.insert_slice`. `dropped` has the dims that rank reduction leaves out."""

    source: Value
    offsets: tuple[Index, ...]
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    dropped: tuple[int, ...]

    @property
    def kept(self) -> tuple[int, ...]:
        return tuple(dim for dim in range(len(self.sizes)) if dim not in self.dropped)

    def _fits(self, whole: Value, part: Value) -> Condition:
        offsets, sizes, strides = (
            _shape_of(entries)._for_rules for entries in (self.offsets, self.sizes, self.strides)
        )
        fits = shape_rules.slice_(whole.shape._for_rules, offsets, sizes, strides, part.shape._for_rules)
        return every([whole.element == part.element, shape_rules.holds(fits)])


class ExtractSlice(Slice):
    def __init__(self, source: Value, *window: tuple[Index, ...], dropped: tuple[int, ...]) -> None:
        self.source, (self.offsets, self.sizes, self.strides), self.dropped = source, window, dropped
        super().__init__(_shape_of(self.sizes[dim] for dim in self.kept), source.element)
        self._operands = (source, *itertools.chain(*window))

    def _verifies(self) -> Truth:
        return self._fits(self.source, self)


class InsertSlice(Slice):
    def __init__(
        self,
        source: Value,
        dest: Value,
        offsets: tuple[Index, ...],
        sizes: tuple[Index, ...],
        strides: tuple[Index, ...],
        dropped: tuple[int, ...],
    ) -> None:
        super().__init__(dest.shape, dest.element)
        self.source, self.dest, self.dropped = source, dest, dropped
        self.offsets, self.sizes, self.strides = offsets, sizes, strides
        self._operands = (source, dest, *offsets, *sizes, *strides)

    def _verifies(self) -> Truth:
        return self._fits(self.dest, self.source)


def dropped_dims(sizes: Sequence[Index], shape: Shape) -> tuple[int, ...]:
    """As MLIR's `getDroppedDims`: where several unit dims could go, the last ones stay."""
    dropped, left = [], list(shape)
    for dim in reversed(range(len(sizes))):
        if left and (len(left) > dim or sizes[dim] != 1 or left[-1] == 1):
            left.pop()
        else:
            dropped.append(dim)
    return tuple(reversed(dropped))


class Empty(Value):
    def __init__(self, sizes: tuple[Index, ...], element: Type) -> None:
        super().__init__(_shape_of(sizes), element)
        self.sizes = self._operands = sizes

    def _verifies(self) -> Truth:
        return _is_well_formed(self.shape)


def empty(sizes: Indices, element: Type) -> Value:
    """Builds a `tensor.empty`. `element` is some value's `.element`."""
    if not isinstance(element, Type) or element._shape is not None:
        raise TypeError("expected an element type, such as `value.element`")
    return Empty(_as_indices(sizes), element)


class Constant(Value):
    """A dense constant. A folder cannot look at its elements."""

    # Row-major; one for a splat. An audit leaves them open.
    _elements: tuple[int, ...] = ()

    def __init__(self, shape: Shape, element: Type, splat: Term, like: "Constant | None" = None) -> None:
        super().__init__(shape, element)
        self._splat = splat
        # The matched constant whose elements these are.
        self._like: Constant = self if like is None else like._like

    @property
    def is_splat(self) -> Condition:
        return Condition(self._splat)

    def with_shape(self, shape: Iterable[DimLike]) -> Value:
        """Builds a constant of the same elements, in row-major order."""
        new = Shape(shape)
        if not new.is_static:
            raise ValueError("a constant needs a static shape")
        if not self.is_splat and new.product != self.shape.product:
            raise ValueError("the new shape has another number of elements")
        return Constant(new, self.element, self._splat, self)

    def _verifies(self) -> Truth:
        return _is_well_formed(self.shape)
