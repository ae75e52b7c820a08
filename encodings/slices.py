"""Slices of unit dims, reshapes next to slices, and slices of slices."""

from prover.rules import Collapse, Expand, ExtractSlice, Groups, InsertSlice, Shape, Value, folder, require

from .grouping import Grouping, without

SLICE_OF_SLICE = "first = extract_slice(x); second = extract_slice(first)"


def _unit_dims(x: Value, op: ExtractSlice) -> list[int]:
    return [dim for dim in range(x.rank) if (x.shape[dim] == 1) & (op.offsets[dim] == 0) & (op.sizes[dim] == 1)]


def _sliced_without(units: list[int], collapsed: Value, op: ExtractSlice) -> Value:
    dims = [dim for dim in range(len(op.sizes)) if dim not in units]
    if not dims:
        return collapsed
    offsets, sizes, strides = ([entries[dim] for dim in dims] for entries in (op.offsets, op.sizes, op.strides))
    return collapsed.extract_slice(offsets, sizes, strides, [at for at, dim in enumerate(dims) if dim in op.dropped])


@folder("op = extract_slice(x)", max_rank=3)
def unit_dim_slice(x: Value, op: ExtractSlice) -> Value:
    """A slice of unit dims is a collapse, a smaller slice and an expand; also all-unit and rank-reducing."""
    units = _unit_dims(x, op)
    require(len(units) > 0)  # policy
    sliced = _sliced_without(units, x.collapse_shape(without(units, x.rank)), op)
    groups = without([at for at, dim in enumerate(op.kept) if dim in units], op.rank)
    return sliced.expand_shape(groups, [op.sizes[dim] for dim in op.kept])


@folder("op = extract_slice(x)", expected="crashed", max_rank=3)
def unit_dim_slice_as_posted(x: Value, op: ExtractSlice) -> Value:
    """As first proposed: trailing unit dims join the last group, and an all-unit source has none."""
    require(stride == 1 for stride in op.strides)
    units = _unit_dims(x, op)
    require(len(units) > 0 and not op.dropped)
    groups: Grouping = []
    pending: list[int] = []
    for dim in range(x.rank):
        pending.append(dim)
        if dim not in units:
            groups, pending = [*groups, pending], []
    if pending:
        groups[-1] += pending
    return _sliced_without(units, x.collapse_shape(groups), op).expand_shape(groups, op.sizes)


def _folded_units(expanded: Shape, groups: Groups) -> list[int]:
    """The dims that a reshape of unit dims takes away. It requires the reshape to be one."""
    staying = [next((dim for dim in group if expanded[dim] != 1), group[-1]) for group in groups]
    units = [dim for dim in range(len(expanded)) if dim not in staying]
    require(expanded[dim] == 1 for dim in units)
    return units


@folder("source = extract_slice(x); op = collapse_shape(source)", max_rank=3)
def collapse_into_rank_reducing_slice(x: Value, source: ExtractSlice, op: Collapse) -> Value:
    """A collapse of unit dims becomes part of the slice above it."""
    dropped = [*source.dropped, *(source.kept[dim] for dim in _folded_units(source.shape, op.groups))]
    return x.extract_slice(source.offsets, source.sizes, source.strides, dropped)


def _inserted(x: Value, op: InsertSlice) -> Value:
    new = x.insert_slice(op.dest, op.offsets, op.sizes, op.strides)
    require(new.verifies)
    return new


@folder("collapse = collapse_shape(x); op = insert_slice(collapse, dest)")
def collapse_into_insert_slice(x: Value, collapse: Collapse, op: InsertSlice) -> Value:
    """A collapse of unit dims becomes part of the insertion, where that has room for them."""
    _folded_units(x.shape, collapse.groups)
    return _inserted(x, op)


@folder("expand = expand_shape(x); op = insert_slice(expand, dest)")
def expand_into_insert_slice(x: Value, expand: Expand, op: InsertSlice) -> Value:
    """An expand by unit dims becomes part of the insertion."""
    _folded_units(expand.shape, expand.groups)
    return _inserted(x, op)


def _one_slice(x: Value, first: ExtractSlice, second: ExtractSlice) -> Value:
    offsets, sizes, strides = list(first.offsets), list(first.sizes), list(first.strides)
    for at, dim in enumerate(first.kept):
        offsets[dim] += second.offsets[at] * first.strides[dim]
        sizes[dim] = second.sizes[at]
        strides[dim] *= second.strides[at]
    new = x.extract_slice(offsets, sizes, strides, [*first.dropped, *(first.kept[at] for at in second.dropped)])
    require(new.verifies)
    return new


@folder(SLICE_OF_SLICE)
def slice_of_slice(x: Value, first: ExtractSlice, second: ExtractSlice) -> Value:
    """Into one, where the first has unit strides."""
    require(stride == 1 for stride in first.strides)
    return _one_slice(x, first, second)


@folder(SLICE_OF_SLICE, expected="refuted")
def slice_of_slice_strided(x: Value, first: ExtractSlice, second: ExtractSlice) -> Value:
    """With any strides, as upstream has it. The offset of an empty slice can then leave the source."""
    return _one_slice(x, first, second)
