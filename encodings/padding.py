"""Ports of folders on `tensor.pad`, from MLIR and from IREE."""

from prover.rules import (
    Condition,
    Element,
    ExtractSlice,
    InsertSlice,
    Value,
    empty,
    every,
    folder,
    linalg,
    require,
    some,
    tensor,
)

PAD_INTO_DEST = "pad = pad(x); op = insert_slice(pad, dest)"


def _padding(pad: Value) -> Element:
    value = pad.body.yielded_value()
    require(value is not None)
    return value


@folder("first = pad(x); op = pad(first)")
def pad_of_pad(x: Value, first: Value, op: Value) -> Value:
    """MLIR's `FoldConsecutiveConstantPadding`: two pads with one value become one."""
    require(not op.nofold and not first.nofold)  # policy
    require(_padding(first) == _padding(op))
    low = [a + b for a, b in zip(first.low, op.low, strict=True)]
    high = [a + b for a, b in zip(first.high, op.high, strict=True)]
    return tensor.pad(x, low, high, _padding(op), type=op.type)


def _is_plain(source: ExtractSlice, pad: Value) -> Condition:
    return every([not source.dropped, source.strides == [1] * len(source.strides), pad.low == [0] * pad.rank])


def _one_slice_and_pad(x: Value, outer: ExtractSlice, first: Value, inner: ExtractSlice, op: Value) -> Value:
    require(not first.nofold)  # policy
    require(_is_plain(outer, first) & _is_plain(inner, op))
    require(_padding(first) == _padding(op))
    offsets, sizes, high = list(inner.offsets), list(inner.sizes), list(op.high)
    for dim in range(x.rank):
        if first.high[dim] != 0:
            require((op.high[dim] == 0) & (inner.offsets[dim] == 0))
            require(first.shape[dim].is_static & (inner.shape[dim] == first.shape[dim]))
            offsets[dim], sizes[dim], high[dim] = outer.offsets[dim], outer.sizes[dim], first.high[dim]
        elif (op.high[dim] == 0) & (inner.offsets[dim] == 0):
            offsets[dim] = outer.offsets[dim]
        else:
            require(outer.offsets[dim] == 0)
    return tensor.pad(x.extract_slice(offsets, sizes, inner.strides), op.low, high, _padding(op), type=op.type)


TWO_SLICES_AND_PADS = "outer = extract_slice(x); first = pad(outer); inner = extract_slice(first); op = pad(inner)"


@folder(TWO_SLICES_AND_PADS, expected="invalid")
def orthogonal_pads(x: Value, outer: ExtractSlice, first: Value, inner: ExtractSlice, op: Value) -> Value:
    """MLIR's `FoldOrthogonalPaddings`: two slices that are padded in different dims. The new slice may not fit."""
    return _one_slice_and_pad(x, outer, first, inner, op)


@folder(TWO_SLICES_AND_PADS)
def orthogonal_pads_fixed(x: Value, outer: ExtractSlice, first: Value, inner: ExtractSlice, op: Value) -> Value:
    """The same, where it fits."""
    new = _one_slice_and_pad(x, outer, first, inner, op)
    require(new.verifies)
    return new


def _are_apart(a: InsertSlice, b: InsertSlice, dim: int) -> bool:
    windows = [(op.offsets[dim], op.sizes[dim], op.strides[dim]) for op in (a, b)]
    if some(entry.is_dynamic for window in windows for entry in window):
        return False
    (start, end), (other_start, other_end) = ((o.value, o.value + (n.value - 1) * s.value) for o, n, s in windows)
    return bool((end < other_start) | (other_end < start))


def _unpadded(x: Value, pad: Value, op: InsertSlice, trusts_any_stride: bool) -> Value:
    require(not op.dropped)
    value, below = _padding(pad), op.dest
    while isinstance(below, InsertSlice) and not below.dropped:
        require(trusts_any_stride or below.strides == [1] * op.rank)
        require(any(_are_apart(below, op, dim) for dim in range(op.rank)))
        below = below.dest
    require(isinstance(below, linalg.fill) and below.inputs[0] == value)
    offsets = [offset + low for offset, low in zip(op.offsets, pad.low, strict=True)]
    return x.insert_slice(op.dest, offsets, x.dims(), op.strides)


@folder(PAD_INTO_DEST, expected="refuted")
def insert_pad_into_fill(x: Value, pad: Value, op: InsertSlice) -> Value:
    """MLIR's `FoldInsertPadIntoFill`: the destination has the padding already. It ignores the stride."""
    return _unpadded(x, pad, op, trusts_any_stride=True)


@folder(PAD_INTO_DEST)
def insert_pad_into_fill_fixed(x: Value, pad: Value, op: InsertSlice) -> Value:
    """The same, with unit strides."""
    require(op.strides == [1] * op.rank)
    new = _unpadded(x, pad, op, trusts_any_stride=False)
    require(new.verifies)
    return new


def _inserted_into_fill(x: Value, op: Value) -> Value:
    sums = [low + size + high for low, size, high in zip(op.low, x.dims(), op.high, strict=True)]
    sizes = [dim.size if dim.is_static else total for dim, total in zip(op.shape, sums, strict=True)]
    filled = linalg.fill(_padding(op), empty(sizes, op.element))
    return x.insert_slice(filled, op.low, x.dims(), [1] * x.rank)


@folder("op = pad(x)", expected="invalid")
def pad_to_insert(x: Value, op: Value) -> Value:
    """IREE's `TensorPadOpConversion`: a fill and an insertion. An empty source may come to lie past the end."""
    return _inserted_into_fill(x, op)


@folder("op = pad(x)", by_default=False)
def pad_to_insert_fixed(x: Value, op: Value) -> Value:
    """The same, where the insertion verifies."""
    new = _inserted_into_fill(x, op)
    require(new.verifies)
    return new
