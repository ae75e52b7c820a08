"""Adds an op to a generated program, from its description alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from prover.dialects.linalg.structured import LoopIndex
from prover.dialects.registry import all_descriptions, description_of
from prover.dialects.tensor.builders import FromElements
from prover.generate.builder import ELEMENT, ProgramBuilder, arithmetic, from_index
from prover.generate.filling import Filling
from prover.generate.slots import OpEntry, Place, content, mixed_entries, with_entries, written_size
from prover.ir import sizes
from prover.ir.choices import DeadEnd
from prover.ir.graph import Builder, mapped
from prover.ir.ops import Block, Op, Operands, Value
from prover.ir.sizes import Axis, Sized, axes
from prover.ir.types import INDEX, ScalarType, TensorType, Type, element_type, with_shape

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """An op that takes the value which the program has reached."""

    name: str
    # The operand that the value becomes; by default the op's main one.
    field: str | None = None
    # The op has the offsets, tiles and so on of the one before it, which separate draws would seldom give.
    echoes: bool = False

    def __call__(self, build: ProgramBuilder, source: Value) -> Value:
        description = description_of(self.name)
        assert description and issubclass(description.op_class, Sized)
        previous, drawer = build.ops[-1] if self.echoes else None, _Drawer(build, self, source)
        op = description.op_class.draw(drawer)
        if drawer.main is None:
            raise DeadEnd
        build.ops.append(_Instance(build, op, previous).made(drawer.main, source))
        return build.ops[-1].results[0] if op.results else source


@cache
def drawable_steps(*dialects: str) -> list[Step]:
    """A step for each op of these dialects whose description can draw it."""
    found = (one for one in all_descriptions() if issubclass(one.op_class, Sized) and "draw" in vars(one.op_class))
    return [Step(name) for one in found for name in one.names if name.partition(".")[0] in dialects and "*" not in name]


class _Drawer:
    def __init__(self, build: ProgramBuilder, step: Step, source: Value) -> None:
        self._build, self._field, self._source = build, step.field, source
        self.name, self.max_rank = step.name, build.scope.max_rank
        # What stands for the source in the drawn op.
        self.main: Value | None = None

    def pick(self, options: Sequence[T], costs: Sequence[int] = ()) -> T:
        return options[self._build.draw.pick(lambda: list(enumerate(costs or [0] * len(options)))[: len(options)])]

    def tensor(self, field: str, element: ScalarType | None = None, rank: int | None = None) -> Value:
        type_ = self._source.type
        if isinstance(type_, ScalarType):
            raise DeadEnd
        if self.main is None and self._field in (None, field):
            if rank not in (None, len(type_.shape)) or element not in (None, type_.element):
                raise DeadEnd
            self.main = Value(with_shape(type_, [None] * len(type_.shape)))
            return self.main
        shape = (None,) * (self.pick(range(self.max_rank + 1)) if rank is None else rank)
        return Value(replace(type_, shape=shape, element=element or type_.element))

    def scalar(self, field: str, type_: ScalarType) -> Value:
        is_argument = type_ == INDEX or self._build.draw.maybe()
        return self._build.argument(type_) if is_argument else self._build.constant(0, type_)

    def element(self) -> ScalarType:
        return ELEMENT

    def entries(self, count: int) -> Operands:
        return tuple(Value(INDEX) for _ in range(count))

    def body(
        self, arguments: Sequence[ScalarType], result: ScalarType, loop_count: int = 0, reduces: bool = False
    ) -> Block:
        inner, values = Builder(), [Value(type_) for type_ in arguments]
        if any(type_ != INDEX for type_ in arguments):
            return inner.block(values, [self._linalg_body(inner, values, loop_count, reduces)])
        if values and self._build.draw.maybe():
            return inner.block(values, [from_index(inner, values[0], result)])
        return inner.block(values, [self.scalar("body", result)])

    def _linalg_body(self, inner: Builder, arguments: list[Value], loop_count: int, reduces: bool) -> Value:
        """It depends on every input, and on their order. It may also read a loop's index, and `outs`."""
        *inputs, out = arguments
        is_float, draw = element_type(out.type).kind == "float", self._build.draw
        if len(inputs) > 1:
            value = arithmetic(inner, "subf" if is_float else "subi", *inputs)
        else:
            value = arithmetic(inner, "mulf" if is_float else "muli", inputs[0], inputs[0])
        if (loop := draw.first_or([None, *range(loop_count)])) is not None:
            index = from_index(inner, inner.value(LoopIndex, INDEX, loop), element_type(out.type))
            value = arithmetic(inner, "addf" if is_float else "xori", value, index)
        return arithmetic(inner, "addf" if is_float else "addi", out, value) if reduces or draw.maybe() else value

    def op(self, op_class: type[Op], results: Sequence[Type], *contents: Any) -> Op:
        return op_class(self.name, "", tuple(map(Value, results)), *contents)


class _Instance:
    """Turns a drawn op, whose sizes are open, into one that verifies."""

    def __init__(self, build: ProgramBuilder, op: Op, echoed: Op | None) -> None:
        self._build, self._op, self._echoed = build, op, echoed
        self._filling = Filling(build, op)
        self._places = mixed_entries(op)
        self._entries: dict[OpEntry, int | Value] = {}
        self._values: dict[Value, Value] = {}

    def made(self, main: Value, source: Value) -> Op:
        op, filling = self._op, self._filling
        self._values[main] = source
        self._take_fixed_sizes(main, source)
        others = [value for value in op.reads if value is not main and not isinstance(value.type, ScalarType)]
        filling.complete([*self._places, *(axis for value in (*others, *op.results) for axis in axes(value))])
        for place in self._places:
            size = filling.sizes[place]
            if place not in self._entries:
                self._entries[place] = self._build.dynamic(filling.literals(place)) if size is None else size
        for value in others:
            self._values[value] = self._operand(value)
        results = tuple(Value(self._type(result)) for result in op.results)
        for rule, (whole, *parts) in (found for found in filling.rules if found[1]):
            if isinstance(rule, sizes.Product) and isinstance(whole, Axis) and whole.value in op.results:
                self._build.factors[Axis(results[0], whole.dim)] = tuple(filling.sizes[part] for part in parts)
        made = mapped(with_entries(op, self._entries), lambda value: self._values.get(value, value), lambda body: body)
        made = replace(made, results=results)
        return made.resized() if isinstance(made, Sized) else made

    def _take_fixed_sizes(self, main: Value, source: Value) -> None:
        filling = self._filling
        for axis, own in zip(axes(main), axes(source), strict=True):
            filling.assign(axis, written_size(own))
            filling.factors.update({axis: self._build.factors[own]} if own in self._build.factors else {})
        for axis in (axis for value in (*self._op.reads, *self._op.results) for axis in axes(value)):
            if written_size(axis) is not None:
                filling.assign(axis, written_size(axis))
        if self._echoed:
            self._echo(self._echoed)
        for place in self._places:
            for entry in (content(place), self._entries.get(place)):
                if isinstance(entry, int):
                    filling.assign(place, entry)

    def _echo(self, echoed: Op) -> None:
        for name in (name for name in self._op.own_fields() if name in echoed.own_fields()):
            own, other = getattr(self._op, name), getattr(echoed, name)
            places = [place for place in self._places if place.field == name]
            if places and len(own) == len(other):
                self._entries.update(zip(places, other, strict=True))
            elif not isinstance(own, Value | Block) and own != other:
                raise DeadEnd
        for place, entry in self._entries.items():
            self._filling.assign(place, entry if isinstance(entry, int) else None)

    def _type(self, value: Value) -> Type:
        return with_shape(value.type, (self._filling.sizes[axis] for axis in axes(value)))

    def _operand(self, value: Value) -> Value:
        build, filling, type_ = self._build, self._filling, self._type(value)
        for rule, places in filling.rules:
            if isinstance(rule, sizes.Lists) and rule.value is value and type(type_) is TensorType:
                listed = (filling.sizes[place] for place in places)
                elements = tuple(build.dynamic() if size is None else build.constant(size) for size in listed)
                return build.value(FromElements, type_, elements)
        read = self._echoed.reads if self._echoed else self._values.values()
        earlier = [other for other in read if other.type == type_]
        if earlier and build.draw.maybe(cost=0 if self._echoed else 1):
            return earlier[0]
        twins = [filling.twins(axis, sizes.Same) for axis in axes(value)]
        if any(type_ == self._type(result) for result in self._op.results) and value is self._last_shaped_operand():
            return build.destination(type_, [self._known_size(places) for places in twins])
        return build.argument(type_)

    def _last_shaped_operand(self) -> Value:
        return [value for value in self._op.reads if not isinstance(value.type, ScalarType)][-1]

    def _known_size(self, twins: list[Place]) -> Value | Axis | None:
        """What the program already has for the size of these places."""
        for place in twins:
            if isinstance(place, Axis) and place.value in self._values:
                return Axis(self._values[place.value], place.dim)
            if isinstance(place, OpEntry) and isinstance(entry := self._entries.get(place), Value):
                return entry
        return None
