"""Ports of folders on slices and casts, from MLIR's tensor dialect and from IREE."""

from prover.rules import Cast, Condition, Empty, Expand, ExtractSlice, Index, InsertSlice, Value, every, folder, require


def _same_window(a: ExtractSlice, b: ExtractSlice) -> Condition:
    return every([a.offsets == b.offsets, a.sizes == b.sizes, a.strides == b.strides])


def _sizes_from(typed: Value, op: ExtractSlice) -> list[Index]:
    """The sizes of the slice, with those that the value's type knows."""
    sizes = list(op.sizes)
    for at, dim in enumerate(op.kept):
        if typed.shape[at].is_static:
            sizes[dim] = typed.dim(at)
    return sizes


@folder("middle = cast(x); op = cast(middle)", by_default=False)
def chained_cast(x: Value, middle: Cast, op: Cast) -> Value:
    """MLIR's `ChainedTensorCast`: two casts become one, if the middle type knows no more than the ends."""
    require(x.shape.is_compatible(op.shape))
    require(
        b.is_dynamic | a.is_static | c.is_static for a, b, c in zip(x.shape, middle.shape, op.shape, strict=True)
    )  # policy
    return x.cast(op.shape)


def _slice_with_cast(source: ExtractSlice, op: Cast) -> Value:
    require(dim.is_static | was.is_dynamic for was, dim in zip(source.shape, op.shape, strict=True))
    require(op.type != source.type)  # policy
    sizes = [op.shape[source.kept.index(dim)] if dim in source.kept else None for dim in range(len(source.sizes))]
    return source.clone(
        sizes=[own if dim is None or dim.is_dynamic else dim.size for own, dim in zip(source.sizes, sizes, strict=True)]
    )


@folder("source = extract_slice(x); op = cast(source)", expected="invalid")
def cast_of_slice(source: ExtractSlice, op: Cast) -> Value:
    """MLIR's `TensorCastExtractSlice`: the slice takes the static sizes of the cast, whether or not they fit."""
    return _slice_with_cast(source, op)


@folder("source = extract_slice(x); op = cast(source)")
def cast_of_slice_fixed(source: ExtractSlice, op: Cast) -> Value:
    """The same, where they fit."""
    new = _slice_with_cast(source, op)
    require(new.verifies)
    return new


@folder("insert = insert_slice(x, dest); op = extract_slice(insert)")
def extract_after_insert(x: Value, insert: InsertSlice, op: ExtractSlice) -> Value:
    """MLIR's `foldExtractAfterInsertSlice`: the window that was just written is read back."""
    require(x.type == op.type)
    require(_same_window(insert, op))
    return x


@folder("first = insert_slice(a, dest); op = insert_slice(b, first)")
def insert_after_insert(a: Value, b: Value, dest: Value, first: InsertSlice, op: InsertSlice) -> Value:
    """MLIR's `foldInsertAfterInsertSlice`: of two writes to one window, the first is skipped."""
    require(a.type == b.type)  # policy
    require(_same_window(first, op))
    return b.insert_slice(dest, op.offsets, op.sizes, op.strides)


def _uncast(value: Value) -> Value:
    """The source of a cast that only forgets static sizes, or else the value itself."""
    if not isinstance(value, Cast):
        return value
    forgets = every(was.is_static | dim.is_dynamic for was, dim in zip(value.source.shape, value.shape, strict=True))
    return value.source if forgets else value


@folder("op = insert_slice(x, dest)")
def insert_of_cast(x: Value, dest: Value, op: InsertSlice) -> Value:
    """MLIR's `InsertSliceOpCastFolder`: the insertion takes the static sizes that casts of its operands forget."""
    source, into = _uncast(x), _uncast(dest)
    require(source is not x or into is not dest)  # policy
    new = source.insert_slice(into, op.offsets, _sizes_from(source, op), op.strides).cast(op.shape)
    require(new.verifies)
    return new


@folder("source = extract_slice(x); op = expand_shape(source)")
def expand_of_reducing_slice(x: Value, source: ExtractSlice, op: Expand) -> Value:
    """MLIR's `FoldExpandOfRankReducingExtract`: an expand that brings back the dims which the slice dropped."""
    new = x.extract_slice(source.offsets, source.sizes, source.strides)
    require(new.type == op.type)
    return new


@folder("op = insert_slice(x, dest)")
def full_insert(x: Value, dest: Value, op: InsertSlice) -> Value | None:
    """IREE's `FoldFullInsertSlice`: it covers all of a destination whose sizes are known."""
    require(every(offset == 0 for offset in op.offsets) & every(stride == 1 for stride in op.strides))
    require(x.type == op.type)
    if not (isinstance(dest, Empty) or (isinstance(dest, ExtractSlice) and not dest.dropped)):
        return None
    require((own.is_static & whole.is_static) | (own == whole) for own, whole in zip(op.sizes, dest.sizes, strict=True))
    return x


def _expand_then_slice(x: Value, source: ExtractSlice, op: Expand) -> Value:
    require(0 < x.rank == source.rank)
    whole, window = [], list[tuple[Index | int, ...]]()
    for dim, group in enumerate(op.groups):
        if len(group) == 1:
            whole.append(x.dim(dim))
            window.append((source.offsets[dim], source.sizes[dim], source.strides[dim]))
        else:
            require(x.shape[dim].is_static & (x.shape[dim] == source.shape[dim]))
            whole += [op.sizes[at] for at in group]
            window += [(0, op.sizes[at], 1) for at in group]
    return x.expand_shape(op.groups, whole).extract_slice(*zip(*window, strict=True))


@folder("source = extract_slice(x); op = expand_shape(source)", expected="refuted")
def bubble_expand_through_slice(x: Value, source: ExtractSlice, op: Expand) -> Value:
    """IREE's `BubbleExpandThroughExtract`. It ignores the stride of a dim that is taken whole, even if that is -1."""
    return _expand_then_slice(x, source, op)


@folder("source = extract_slice(x); op = expand_shape(source)", by_default=False)
def bubble_expand_through_slice_fixed(x: Value, source: ExtractSlice, op: Expand) -> Value:
    """The same, where the expanded dims have unit strides."""
    require(source.strides[dim] == 1 for dim, group in zip(source.kept, op.groups, strict=True) if len(group) > 1)
    new = _expand_then_slice(x, source, op)
    require(new.verifies)
    return new
