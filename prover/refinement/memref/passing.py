"""Between the input of a function as the prover holds it, and the arguments that its caller would pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from prover.dialects.memref.boundary import Bind, BindBuffer
from prover.dialects.memref.building import tensor_of
from prover.dialects.memref.layouts import byte_size, is_row_major, static_layout
from prover.dialects.memref.observations import Threaded
from prover.interpreter.memref.buffers import first_layout
from prover.interpreter.memref.storage import Layout
from prover.interpreter.values import Scalar, every_index
from prover.ir.ops import Function, Value
from prover.ir.types import MemRefType, element_type
from prover.refinement.search.inputs import Datum, Input

_MAX_LISTED_ELEMENTS = 1 << 16


@dataclass(frozen=True)
class Passed:
    declared: Value
    # Of a memref, the elements of its view; or all of its buffer, if `is_whole_buffer`.
    datum: Datum
    layout: Layout | None = None
    is_whole_buffer: bool = False


def declared(function: Function) -> Sequence[Value]:
    return function.declared if isinstance(function, Threaded) else function.body.arguments


def _binds(functions: Sequence[Function]) -> dict[int, Bind]:
    """By the number of the argument. Where a tensor becomes a memref, only AFTER has one."""
    ops = (op for function in functions if isinstance(function, Threaded) for op in function.on_buffers.ops)
    return {op.lease.owner: op for op in ops if isinstance(op, Bind) and op.lease.owner is not None}


def as_passed(before: Function, after: Function, input_: Input) -> list[Passed]:
    data, binds, found = dict(zip(before.body.arguments, input_, strict=True)), _binds((before, after)), []

    def number(entry: int | Value) -> int:
        return entry if isinstance(entry, int) else data[entry].at(0) or 0

    for at, value in enumerate(declared(before)):
        if op := binds.get(at):
            sizes = list(map(number, op.sizes)) if isinstance(op, BindBuffer) else input_[at].shape
            layout = first_layout(value.type, sizes, list(map(number, op.layout)))
            found.append(Passed(value, input_[at], layout, isinstance(op, BindBuffer)))
        else:
            found.append(Passed(value, data.get(value) or input_[at]))
    return found


def as_input(before: Function, after: Function, passed: Sequence[Passed]) -> Input:
    """Raises `ValueError` if a layout does not fit its type."""
    arguments, binds, data = before.body.arguments, _binds((before, after)), {}
    for at, one in enumerate(passed):
        if not (op := binds.get(at)):
            data[one.declared if one.declared in arguments else arguments[at]] = one.datum
            continue
        assert one.layout
        static = static_layout(one.declared.type)
        entries = zip((static.offset, *static.strides), (one.layout.offset, *one.layout.strides), strict=True)
        given = [] if is_row_major(one.declared.type) else [entry for stated, entry in entries if stated is None]
        if first_layout(one.declared.type, one.layout.sizes, given) != one.layout:
            raise ValueError(f"{one.declared.name} has an offset or strides that no {one.declared.type} has")
        sizes = op.sizes if isinstance(op, BindBuffer) else ()
        numbers = [*zip(op.layout, given, strict=False), *zip(sizes, one.layout.sizes, strict=False)]
        data |= {value: Datum(value.type, (), (entry,)) for value, entry in numbers if isinstance(value, Value)}
        data[arguments[at]] = whole_buffer(one) if isinstance(op, BindBuffer) else view_of(one)
        if data[arguments[at]].type != arguments[at].type:
            raise ValueError(f"the buffer of {one.declared.name} does not hold {element_type(arguments[at].type)}")
    return tuple(data[argument] for argument in arguments)


def _listed(sizes: Sequence[int], name: str) -> None:
    if math.prod(sizes) > _MAX_LISTED_ELEMENTS:
        raise ValueError(f"{name} is too large to lay out anew")


def view_of(one: Passed) -> Datum:
    if not one.is_whole_buffer or not one.layout:
        return one.datum
    _listed(one.layout.sizes, one.declared.name)
    if byte_size(one.datum.type) != byte_size(one.declared.type):
        raise ValueError(f"the buffer of {one.declared.name} does not hold {element_type(one.declared.type)}")
    elements = (one.datum.at(one.layout.position(index)) for index in every_index(one.layout.sizes))
    return Datum(tensor_of(one.declared.type), one.layout.sizes, tuple(elements) or (0,))


def whole_buffer(one: Passed) -> Datum:
    """Zeros fill what the view leaves."""
    if one.is_whole_buffer or not one.layout:
        return one.datum
    _listed(one.layout.sizes, one.declared.name)
    indices = enumerate(every_index(one.layout.sizes))
    elements: dict[int, Scalar] = {one.layout.position(index): one.datum.at(at) for at, index in indices}
    type_ = tensor_of(MemRefType((None,), element_type(one.declared.type)))
    return Datum(type_, (max(one.layout.span.stop, 0),), (0,), elements)
