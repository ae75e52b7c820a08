"""Variations of sizes and ranks. Each raises `CannotEditError` where it does not apply."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any, TypeVar

from prover.dialects.arith.constants import Constant
from prover.dialects.tensor.reshapes import Dim
from prover.dialects.vector.masks import ConstantMask, CreateMask
from prover.generate.shrink.ranks import Narrowing, dim_classes
from prover.generate.shrink.sizes import smaller_sizes
from prover.generate.slots import (
    OpEntry,
    Place,
    content,
    mixed_entries,
    placed_rules,
    retyped,
    written_size,
)
from prover.generate.vary.repair import Repair
from prover.ir import sizes
from prover.ir.graph import Builder, defined_values, with_ops_changed
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import Axis, CannotEditError, Sized, axes, with_twins
from prover.ir.types import INDEX, static_shape, with_shape

T = TypeVar("T")
MAX_RANK = 5


def one_of(random: Random, options: Sequence[T]) -> T:
    if not options:
        raise CannotEditError
    return random.choice(options)


def _resized(body: Block, random: Random, kind: type, is_static: bool, options: Sequence[int | None]) -> Block:
    repair = Repair(body, random)
    places = [one for one in repair.places if isinstance(one, kind) and (written_size(one) is not None) == is_static]
    place = one_of(random, places)
    size = one_of(random, [size for size in options if size != written_size(place)])
    # Many patterns need two types to be equal, which no rule says. So equal sizes often change together.
    alike = [one for one in places if written_size(one) == written_size(place)] if random.random() < 0.35 else [place]
    for one in alike:
        repair.change(one, size)
    return repair.repaired()


def size_made_dynamic(body: Block, random: Random) -> Block:
    return _resized(body, random, Axis, True, [None])


def size_made_static(body: Block, random: Random) -> Block:
    return _resized(body, random, Axis, False, [1, 1, 1, 2, 2, 3, 4, 0])


def size_made_one(body: Block, random: Random) -> Block:
    return _resized(body, random, Axis, True, [1])


def size_made_zero(body: Block, random: Random) -> Block:
    return _resized(body, random, Axis, True, [0])


def all_sizes_made_dynamic(body: Block, random: Random) -> Block:
    """Makes most sizes of the arguments dynamic, and every other size that must follow."""
    repair = Repair(body, random)
    for axis in (axis for argument in body.arguments for axis in axes(argument) if axis in repair.places):
        repair.change(axis, None if random.random() < 0.85 else written_size(axis))
    return repair.repaired()


def another_size(body: Block, random: Random) -> Block:
    return _resized(body, random, Axis, True, [2, 2, 3, 3, 4, 5])


def another_offset_stride_or_padding(body: Block, random: Random) -> Block:
    return _resized(body, random, OpEntry, True, [0, 1, 1, 2, 2, 2, 3])


def literal_made_an_operand(body: Block, random: Random) -> Block:
    return _resized(body, random, OpEntry, True, [None])


def operand_made_a_literal(body: Block, random: Random) -> Block:
    constants = _index_constants(body)
    place = one_of(random, [one for op in body.walk() for one in mixed_entries(op) if written_size(one) is None])
    repair = Repair(body, random)
    repair.change(place, constants.get(content(place), random.choice([1, 1, 2, 3])))
    return repair.repaired()


def smaller_static_sizes(body: Block, random: Random) -> Block:
    return one_of(random, list(smaller_sizes(body))[:2])()


def _index_constants(body: Block) -> dict[object, int]:
    return {
        op.results[0]: op.elements[0] for op in body.walk() if isinstance(op, Constant) and op.results[0].type == INDEX
    }


def dim_dropped(body: Block, random: Random) -> Block:
    return Narrowing(body, one_of(random, list(dim_classes(body)))).applied()


def unit_dim_dropped_by_a_slice(body: Block, random: Random) -> Block:
    whole = list(dim_classes(body))
    parts = [one for one in dim_classes(body, crosses_slices=False) if one not in whole]
    return Narrowing(body, one_of(random, [one for one in parts if set(map(written_size, one)) == {1}])).applied()


def unit_dim_added(body: Block, random: Random) -> Block:
    """Puts a unit dim in front of some dim, in each value that has it. A slice may drop the new dim."""
    twinned = one_of(random, list(dim_classes(body, crosses_slices=random.random() < 0.6)))
    constants, numbers = Builder(), _index_constants(body)
    # A unit dim has no offset and no padding.
    rules = placed_rules(body.walk())
    zeros = {places[1] for rule, places in rules if isinstance(rule, sizes.Inside)}
    zeros.update(place for rule, places in rules if isinstance(rule, sizes.Sum) for place in places)

    def dims(value: Value) -> set[int]:
        return {axis.dim for axis in axes(value) if axis in twinned}

    def twin(place: OpEntry) -> int | Value:
        if place in mixed_entries(place.op):
            return int(place not in zeros)
        if isinstance(getattr(place.op, place.field), Block):
            return Value(INDEX)
        # The bounds of a mask must let the new dim's one lane through.
        number = int(isinstance(place.op, CreateMask | ConstantMask))
        return number if isinstance(content(place), int) else constants.value(Constant, INDEX, (number,))

    def widened(op: Op) -> Op:
        if not any(map(dims, (*op.reads, *op.results))):
            return op
        if isinstance(op, Dim) and op.index in numbers:
            return replace(
                op, index=constants.value(Constant, INDEX, with_twins([numbers[op.index]], dims(op.source))[-1:])
            )
        if not isinstance(op, Sized):
            raise CannotEditError
        changes: dict[str, Any] = op.with_twin_dims(dims)
        for name in op.own_fields():
            if own := {place.at: twin(place) for place in _entries_of(twinned, op, name)}:
                old = getattr(op, name)
                entries = _with_inserted(old.arguments if isinstance(old, Block) else old, own)
                changes[name] = replace(old, arguments=entries) if isinstance(old, Block) else entries
        return replace(op, **changes)

    shapes = {
        v: _with_inserted(static_shape(v.type), dict.fromkeys(dims(v), 1)) for v in defined_values(body) if dims(v)
    }
    if max(map(len, shapes.values())) > MAX_RANK:
        raise CannotEditError
    values = {value: replace(value, type=with_shape(value.type, shape)) for value, shape in shapes.items()}
    body = retyped(with_ops_changed(body, widened), values)
    return replace(body, ops=(*constants.ops, *body.ops))


def _entries_of(places: set[Place], op: Op, field: str) -> list[OpEntry]:
    own = (place for place in places if isinstance(place, OpEntry) and place.op is op and place.field == field)
    return sorted(own, key=lambda place: place.at)


def _with_inserted(entries: Sequence[Any], new: dict[int, Any]) -> tuple[Any, ...]:
    return tuple(one for at, entry in enumerate(entries) for one in ([new[at], entry] if at in new else [entry]))
