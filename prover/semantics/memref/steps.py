"""Reads and writes through a view, as ops on the tensor that its buffer holds."""

from collections.abc import Sequence

from prover.dialects.memref.building import FormulaBuilder, tensor_type
from prover.dialects.memref.formulas import Number, quotient, remainder, times, total
from prover.dialects.memref.threaded import Permute, ReadWindow, WriteWindow
from prover.dialects.tensor.reshapes import Collapse, Expand
from prover.dialects.tensor.slices import ExtractSlice, InsertSlice
from prover.ir.ops import Mixed, UnsupportedError, Value
from prover.ir.types import element_type, static_shape, with_shape
from prover.semantics.memref.views import Regroup, Slice, Step, Transpose, View


def locate(view: View, index: Sequence[Number]) -> list[Number]:
    """The index in the buffer's tensor, for an index that is in range."""
    if view.buffer.is_flat:
        return [view.position(index)]
    for step in reversed(view.steps):
        index = _outer_index(step, index)
    return list(index)


def _outer_index(step: Step, index: Sequence[Number]) -> list[Number]:
    if isinstance(step, Transpose):
        return [index[step.order.index(dim)] for dim in range(len(index))]
    if isinstance(step, Slice):
        own = dict(zip(step.kept, index, strict=True))
        return [total(offset, times(own.get(dim, 0), step.strides[dim])) for dim, offset in enumerate(step.offsets)]
    if step.expands:
        inner = ([times(index[dim], *step.fine[dim + 1 : group[-1] + 1]) for dim in group] for group in step.groups)
        return [total(*parts) for parts in inner]
    digits: list[Number] = [0] * len(step.fine)
    for group, rest in zip(step.groups, index, strict=True):
        for dim in reversed(group[1:]):
            digits[dim], rest = remainder(rest, step.fine[dim]), quotient(rest, step.fine[dim])
        digits[group[0]] = rest
    return digits


def _window(view: View, out: FormulaBuilder) -> tuple[int | Value, Mixed, Mixed]:
    return out.mixed([view.position(())])[0], out.mixed(view.sizes), out.mixed(view.strides)


def read(view: View, contents: Value, out: FormulaBuilder) -> Value:
    if view.buffer.is_flat:
        return out.internal(ReadWindow, [tensor_type(view.sizes, view.element)], contents, *_window(view, out))[0]
    for step in view.steps:
        contents = _forward(step, contents, out)
    return contents


def write(view: View, source: Value, contents: Value, out: FormulaBuilder, is_apart: bool = False) -> Value:
    """The buffer's new tensor."""
    if view.buffer.is_flat:
        return out.internal(WriteWindow, [contents.type], contents, *_window(view, out), source, is_apart)[0]
    slices = [(at, step) for at, step in enumerate(view.steps) if isinstance(step, Slice)]
    if any(not isinstance(by, int) or not by for _, step in slices[:-1] for by in step.strides):
        what = f"{out.name} is not modelled on a part of a reshaped view whose stride may be 0"
        raise UnsupportedError(what, out.location)
    # Only a slice leaves some of the old contents.
    outer = [contents]
    for step in view.steps[: slices[-1][0]] if slices else ():
        outer.append(_forward(step, outer[-1], out))
    for at, step in reversed(list(enumerate(view.steps))):
        if isinstance(step, Slice):
            source = out.typed(source, tensor_type([step.sizes[dim] for dim in step.kept], view.element))
            source = out.value(InsertSlice, outer[at].type, source, *_slice(step, out), outer[at])
        elif isinstance(step, Regroup):
            source = _regrouped(step, not step.expands, source, out)
        else:
            source = _permuted([step.order.index(dim) for dim in range(len(step.order))], source, out)
    return out.typed(source, contents.type)


def _slice(step: Slice, out: FormulaBuilder) -> tuple[Mixed, Mixed, Mixed]:
    return out.mixed(step.offsets), out.mixed(step.sizes), out.mixed(step.strides)


def _forward(step: Step, source: Value, out: FormulaBuilder) -> Value:
    if isinstance(step, Slice):
        type_ = tensor_type([step.sizes[dim] for dim in step.kept], element_type(source.type))
        return out.value(ExtractSlice, type_, source, *_slice(step, out))
    return (
        _regrouped(step, step.expands, source, out) if isinstance(step, Regroup) else _permuted(step.order, source, out)
    )


def _regrouped(step: Regroup, expands: bool, source: Value, out: FormulaBuilder) -> Value:
    if expands:
        return out.value(
            Expand, tensor_type(step.fine, element_type(source.type)), source, step.groups, out.mixed(step.fine)
        )
    return out.value(Collapse, tensor_type(step.coarse, element_type(source.type)), source, step.groups)


def _permuted(order: Sequence[int], source: Value, out: FormulaBuilder) -> Value:
    type_ = with_shape(source.type, [static_shape(source.type)[dim] for dim in order])
    return out.internal(Permute, [type_], source, tuple(order))[0]
