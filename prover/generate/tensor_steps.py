"""The ops of the tensor dialect as steps of a generated program. Each takes a tensor, and gives one."""

import itertools
import math
from dataclasses import replace
from functools import cache

from prover.generate.builder import ELEMENT, Builder, Shape, Size, Tensor, listed, static, type_of
from prover.generate.enumeration import Costed
from prover.ir.choices import DeadEnd, groupings

_OFFSETS = ((0, 0), (1, 1), (2, 2))
_SLICE_SIZES = ((1, 0), (2, 0), (0, 2), (3, 2), (4, 2))
_STRIDES = ((1, 0), (2, 2))
_PADDINGS = ((0, 0), (1, 1), (2, 2))


def collapse(build: Builder, source: Tensor) -> Tensor:
    least = 0 if set(source.shape) == {1} else 1
    groups = build.draw.pick(
        lambda: [(groups, 0) for rank in range(least, source.rank) for groups in groupings(source.rank, rank)]
    )
    parts = tuple(tuple(source.shape[dim] for dim in group) for group in groups)
    op = f"tensor.collapse_shape {source.name} {listed(map(list, groups))} : {source.type} into"
    return replace(build.tensor(op, list(map(_product, parts))), parts=parts)


def _product(sizes: Shape) -> Size:
    return None if None in sizes else math.prod(size or 0 for size in sizes)


def expand(build: Builder, source: Tensor) -> Tensor:
    rank = source.rank + 1 + build.draw.count(0, build.scope.max_rank - source.rank - 1)
    groups = build.draw.pick(lambda: [(groups, 0) for groups in groupings(rank, source.rank)])
    shape: list[Size] = [] if groups else [1] * rank
    for dim, (size, group) in enumerate(zip(source.shape, groups, strict=True)):
        earlier = source.parts[dim] if source.parts else None
        shape += [size] if len(group) == 1 else build.draw.pick(_splits(size, len(group), build.scope.sizes, earlier))
    sizes = listed(build.dynamic() if size is None else size for size in shape)
    op = f"tensor.expand_shape {source.name} {listed(map(list, groups))} output_shape {sizes} : {source.type} into"
    return build.tensor(op, shape)


@cache
def _splits(size: Size, parts: int, sizes: Costed[Size], earlier: Shape | None) -> Costed[Shape]:
    """The plainest way to split a size is free, and so is the way back from a collapse."""
    ways = (tuple(zip(*picked, strict=True)) for picked in itertools.product(sizes, repeat=parts))
    splits = [(shape, sum(costs)) for shape, costs in ways if _product(shape) == size]
    least = min((cost for _, cost in splits), default=0)
    return [(shape, 0 if shape == earlier else cost - least) for shape, cost in splits]


def cast(build: Builder, source: Tensor) -> Tensor:
    shape = tuple(map(build.knowing, source.shape))
    if shape == source.shape:
        raise DeadEnd
    return build.tensor(f"tensor.cast {source.name} : {source.type} to", shape)


def reshape(build: Builder, source: Tensor) -> Tensor:
    shape = build.shape(least_rank=1)
    if None not in (*shape, *source.shape) and _product(shape) != _product(source.shape):
        raise DeadEnd
    sizes = ", ".join(build.dynamic() if size is None else build.constant(size) for size in shape)
    operand = build.value(f"tensor.from_elements {sizes} : tensor<{len(shape)}xindex>")
    return build.tensor(
        f"tensor.reshape {source.name}({operand}) : ({source.type}, tensor<{len(shape)}xindex>) ->", shape
    )


def _window(build: Builder, whole: Shape, part: Shape | None = None) -> tuple[str, Shape]:
    """Offsets, sizes and strides within `whole`, and the slice's shape before any dim is dropped."""
    columns = []
    for dim, bound in enumerate(whole):
        offset = build.entry(_OFFSETS)
        size = build.entry(_SLICE_SIZES) if part is None else part[dim] if part[dim] is not None else build.dynamic()
        stride = build.entry(_STRIDES, dynamic_cost=2)
        assert size is not None
        last = (static(offset) or 0) + max((static(size) or 1) - 1, 0) * (static(stride) or 1)
        if bound is not None and last >= bound:
            raise DeadEnd
        columns.append((offset, size, stride))
    if not columns:
        raise DeadEnd
    return " ".join(map(listed, zip(*columns, strict=True))), tuple(static(size) for _, size, _ in columns)


@cache
def _reductions(shape: Shape) -> Costed[Shape]:
    """The shapes that dropping unit dims can give."""
    kept = itertools.product(*(((size,), ()) if size == 1 else ((size,),) for size in shape))
    return [(reduced, 0) for reduced in dict.fromkeys(sum(dims, ()) for dims in kept)]


def extract_slice(build: Builder, source: Tensor) -> Tensor:
    window, shape = _window(build, source.shape)
    return build.tensor(
        f"tensor.extract_slice {source.name}{window} : {source.type} to", build.draw.pick(_reductions(shape))
    )


def _insert(build: Builder, source: Tensor, dest: Tensor, window: str) -> Tensor:
    return build.tensor(f"tensor.insert_slice {source.name} into {dest.name}{window} : {source.type} into", dest.shape)


def insert_into(build: Builder, dest: Tensor) -> Tensor:
    window, shape = _window(build, dest.shape)
    return _insert(build, build.input(build.draw.pick(_reductions(shape))), dest, window)


def insert_slice(build: Builder, source: Tensor) -> Tensor:
    rank = build.draw.count(source.rank, build.scope.max_rank)
    part = build.draw.pick(lambda: [(shape, 0) for shape in _with_unit_dims(source.shape, rank)])
    dest = destination(build, tuple(build.size() for _ in part))
    return _insert(build, source, dest, _window(build, dest.shape, part)[0])


def _with_unit_dims(shape: Shape, rank: int) -> list[Shape]:
    places = itertools.combinations(range(rank), len(shape))
    return list(
        dict.fromkeys(tuple(shape[kept.index(at)] if at in kept else 1 for at in range(rank)) for kept in places)
    )


def round_trip(build: Builder, source: Tensor) -> Tensor:
    """A slice that goes back to where it came from, or an insert that is read again."""
    window, shape = _window(build, source.shape)
    extract = f"tensor.extract_slice {{}}{window} : {source.type} to"
    reduced = build.draw.pick(_reductions(shape))
    if build.draw.maybe(cost=0):
        return _insert(build, build.tensor(extract.format(source.name), reduced), source, window)
    inserted = _insert(build, build.input(reduced), source, window)
    return build.tensor(extract.format(inserted.name), build.draw.pick(_reductions(shape)))


def destination(build: Builder, shape: Shape) -> Tensor:
    """A tensor to write into: an argument, an empty one, or a filled one."""
    kind = build.draw.pick((("argument", 0), ("empty", 1), ("filled", 2)))
    if kind == "argument":
        return build.input(shape)
    empty = build.empty([build.dynamic() if size is None else size for size in shape])
    return empty if kind == "empty" else build.fill(empty, build.constant(0, ELEMENT))


def pad(build: Builder, source: Tensor) -> Tensor:
    if not source.rank:
        raise DeadEnd
    low, high = ([build.entry(_PADDINGS) for _ in source.shape] for _ in range(2))
    shape: list[Size] = []
    for parts in zip(map(static, low), source.shape, map(static, high), strict=True):
        shape.append(build.size() if None in parts else sum(part or 0 for part in parts))
        if shape[-1] is not None and shape[-1] < sum(part or 0 for part in parts):
            raise DeadEnd
    kind = build.draw.first_or(("zero", "argument", "index"))
    value = "%at" if kind == "index" else build.constant(0, ELEMENT) if kind == "zero" else build.argument(ELEMENT, "v")
    lines = [
        f"tensor.pad {source.name} low{listed(low)} high{listed(high)} {{",
        f"^bb0({', '.join(f'%i{dim}: index' for dim in range(source.rank))}):",
        *[f"  %at = arith.index_cast %i0 : index to {ELEMENT}"] * (kind == "index"),
        f"  tensor.yield {value} : {ELEMENT}",
        f"}} : {source.type} to",
    ]
    return build.tensor("\n".join(lines), shape)


def concat(build: Builder, source: Tensor) -> Tensor:
    along = build.draw.pick([(dim, 0) for dim in range(source.rank)])
    parts, shape = [source], list(source.shape)
    for _ in range(build.draw.pick(((1, 0), (0, 1), (2, 2)))):
        if build.draw.maybe():
            parts.append(source)
            continue
        other = build.input([build.size() if dim == along else build.knowing(size) for dim, size in enumerate(shape)])
        shape = [new if old is None else old for old, new in zip(shape, other.shape, strict=True)]
        parts.insert(build.draw.first_or((len(parts), 0)), other)
    lengths = [part.shape[along] for part in parts]
    shape[along] = None if None in lengths else sum(length or 0 for length in lengths)
    result = list(map(build.knowing, shape))
    if (length := result[along]) is not None and length < sum(length or 0 for length in lengths):
        raise DeadEnd
    names, types = ", ".join(part.name for part in parts), ", ".join(type_of(part.shape) for part in parts)
    return build.tensor(f"tensor.concat dim({along}) {names} : ({types}) ->", result)
