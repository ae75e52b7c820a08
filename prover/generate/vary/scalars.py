"""Variations of elements: their type, constants, and bodies. Each raises `CannotEditError` where it does not apply."""

from dataclasses import replace
from fractions import Fraction
from random import Random

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.kinds import Kind
from prover.dialects.linalg.structured import GENERIC, LoopIndex, Structured
from prover.generate.builder import arithmetic, from_index
from prover.generate.vary.shapes import one_of
from prover.ir.graph import Builder, defined_values, rewritten, with_op_replaced, with_ops_changed
from prover.ir.ops import Block, Op, Opaque
from prover.ir.sizes import CannotEditError
from prover.ir.types import INDEX, ScalarType, Type, element_type, scalar_type, static_count, to_signed, with_element

_TYPES = [scalar_type(name) for name in ("f16", "f32", "f64", "i8", "i32", "i64")]
# The same arithmetic, on floats and on integers.
_TWINS: dict[Kind, Kind] = {"addf": "addi", "subf": "subi", "mulf": "muli", "maximumf": "maxsi", "minimumf": "minsi"}
_FLOAT_KINDS: list[Kind] = [*_TWINS, "divf", "maxnumf"]
_INTEGER_KINDS: list[Kind] = [*_TWINS.values(), "andi", "xori", "divsi", "remsi", "divui", "ceildivsi", "maxui"]
_MAX_LISTED = 64


def _bits(number: int | Fraction, type_: ScalarType) -> int:
    if type_.kind not in ("float", "integer", "index"):
        raise CannotEditError
    return type_.format.encode(number) if type_.kind == "float" else to_signed(int(number), type_.width)


def some_elements(type_: Type, random: Random) -> tuple[int, ...]:
    count = static_count(type_)
    is_listed = 1 < count <= _MAX_LISTED and random.random() < 0.6
    numbers = range(1, count + 1) if is_listed else [random.choice((0, 1, 1, 2, 3, -1))]
    return tuple(_bits(number, element_type(type_)) for number in numbers)


def another_constant(body: Block, random: Random) -> Block:
    op = one_of(random, [op for op in body.walk() if isinstance(op, Constant)])
    return with_op_replaced(body, op, replace(op, elements=some_elements(op.results[0].type, random)))


def another_element_type(body: Block, random: Random) -> Block:
    values = list(defined_values(body))
    old = one_of(random, [type_ for value in values if (type_ := element_type(value.type)) in _TYPES])
    new = random.choice([type_ for type_ in _TYPES if type_ != old])
    kinds = {} if old.kind == new.kind else _TWINS if old.kind == "float" else {i: f for f, i in _TWINS.items()}

    def converted(op: Op) -> Op:
        if old not in (element_type(value.type) for value in (*op.reads, *op.results)):
            return op
        if isinstance(op, Constant):
            numbers = (old.format.decode(bits) if old.kind == "float" else bits for bits in op.elements)
            return replace(op, elements=tuple(_bits(number, new) for number in numbers))
        if isinstance(op, Elementwise) and op.kind in kinds:
            return _as_kind(op, kinds[op.kind])
        is_cast = isinstance(op, Elementwise) and len({value.type for value in (*op.operands, *op.results)}) > 1
        if isinstance(op, Opaque) or is_cast or (kinds and isinstance(op, Elementwise)):
            raise CannotEditError
        return op

    changed = {
        value: replace(value, type=with_element(value.type, new)) for value in values if element_type(value.type) == old
    }
    return rewritten(with_ops_changed(body, converted), changed)


def _as_kind(op: Elementwise, kind: Kind) -> Elementwise:
    return Elementwise(f"arith.{kind}", op.location, op.results, kind, op.operands)


def _generics(body: Block) -> list[Structured]:
    return [op for op in body.walk() if isinstance(op, Structured) and op.name == GENERIC]


def other_arithmetic(body: Block, random: Random) -> Block:
    """The body of a named op follows from its name, and so stays."""
    named = {inner for op in body.walk() if isinstance(op, Structured) and op.name != GENERIC for inner in op.body.ops}
    ops = (op for op in body.walk() if isinstance(op, Elementwise) and op not in named)
    op = one_of(random, [op for op in ops if op.kind in _FLOAT_KINDS + _INTEGER_KINDS])
    if random.random() < 0.4:
        return with_op_replaced(body, op, replace(op, operands=random.choice((op.operands[::-1], op.operands[:1] * 2))))
    kinds = _FLOAT_KINDS if op.kind in _FLOAT_KINDS else _INTEGER_KINDS
    return with_op_replaced(body, op, _as_kind(op, random.choice(kinds)))


def _with_term(body: Block, random: Random, reads_outs: bool) -> Block:
    op, build = one_of(random, _generics(body)), Builder()
    at = random.randrange(len(op.outputs))
    value, out = op.body.yields[at], op.body.arguments[len(op.inputs) + at]
    if (type_ := element_type(out.type)).kind not in ("float", "integer", "index"):
        raise CannotEditError
    term = (
        out
        if reads_outs
        else from_index(build, build.value(LoopIndex, INDEX, one_of(random, range(op.loop_count))), type_)
    )
    total = arithmetic(build, "addf" if type_.kind == "float" else "addi", value, term)
    yields = (*op.body.yields[:at], total, *op.body.yields[at + 1 :])
    return with_op_replaced(body, op, replace(op, body=replace(op.body, ops=(*op.body.ops, *build.ops), yields=yields)))


def body_reads_outs(body: Block, random: Random) -> Block:
    return _with_term(body, random, reads_outs=True)


def body_reads_an_index(body: Block, random: Random) -> Block:
    return _with_term(body, random, reads_outs=False)
