"""Concrete inputs, small to write down however large their tensors are, and the data to fill them with."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache

from prover.algebra import logic
from prover.algebra.division import linearize, quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly
from prover.algebra.words import Table
from prover.dialects.arith.constants import Constant
from prover.interpreter import values as concrete
from prover.interpreter.values import Scalar
from prover.ir import ops
from prover.ir.types import ScalarType, TensorType, Type, element_type, static_shape, to_signed
from prover.semantics import values as symbolic

# A prime, so that strides seldom land on equal elements.
_LONGEST_PATTERN = 251


@dataclass(frozen=True)
class Datum:
    """One argument: `pattern` repeated in row-major order, but for `overrides`. A scalar is its element 0."""

    type: Type
    shape: tuple[int, ...]
    pattern: tuple[Scalar, ...]
    overrides: Mapping[int, Scalar] = field(default_factory=dict)

    @property
    def pattern_length(self) -> int:
        return max(1, min(math.prod(self.shape), _LONGEST_PATTERN))

    @property
    def has_poison(self) -> bool:
        return 0 not in self.shape and (None in self.pattern or None in self.overrides.values())

    def at(self, offset: int) -> Scalar:
        return self.overrides.get(offset, self.pattern[offset % len(self.pattern)])

    def for_interpreter(self) -> concrete.Concrete:
        if not isinstance(self.type, TensorType):
            return self.at(0)
        return concrete.Tensor(self.shape, lambda index: self.at(concrete.ravel(index, self.shape)))

    def for_semantics(self) -> symbolic.Symbolic:
        shape, period = [Poly.of(size) for size in self.shape], Poly.of(len(self.pattern))
        values, flags = (
            Table(tuple(entry or 0 for entry in self.pattern)),
            Table(tuple(int(entry is None) for entry in self.pattern)),
        )

        def element(index: symbolic.Index, facts: Facts) -> symbolic.Element:
            offset = linearize(index, shape)
            position = offset - quotient(offset, period, facts) * period
            found = symbolic.Element(values.at(position), logic.at_least(flags.at(position), 1))
            for at, value in self.overrides.items():
                override = symbolic.POISON if value is None else symbolic.Element(Poly.of(value))
                found = symbolic.merge(logic.equal(offset, at), override, found)
            return found

        return symbolic.Tensor(shape, element) if isinstance(self.type, TensorType) else element((), Facts())


Input = tuple[Datum, ...]


@lru_cache(maxsize=4096)
def number(value: int | Fraction, type_: ScalarType) -> int:
    return type_.format.encode(value) if type_.kind == "float" else to_signed(int(value), type_.width)


def counting(types: Sequence[Type], shapes: Sequence[tuple[int, ...]]) -> Input:
    """1, 2, 3 and so on, running on from one argument to the next: easy to read, and moves show."""
    data, first = [], 1
    for type_, shape in zip(types, shapes, strict=True):
        length = Datum(type_, shape, ()).pattern_length
        data.append(Datum(type_, shape, tuple(number(first + at, element_type(type_)) for at in range(length))))
        first += length if length < _LONGEST_PATTERN else 1
    return tuple(data)


def inexact(data: Input, seed: int) -> Input:
    """Floats of either sign that use all their digits, so that sums round and their order shows."""
    generator = random.Random(seed)

    def filled(datum: Datum) -> Datum:
        draws = (Fraction(generator.randrange(-9000, 9000), 997) for _ in range(datum.pattern_length))
        return replace(datum, pattern=tuple(number(draw, element_type(datum.type)) for draw in draws))

    return tuple(filled(datum) if element_type(datum.type).kind == "float" else datum for datum in data)


def ones(types: Sequence[Type], index: int, size: int = 1) -> Input:
    """Every element is 1, and every `index` and dynamic size is as given. Most programs are defined on it."""
    shapes = [tuple(size if static is None else static for static in static_shape(type_)) for type_ in types]
    values = [index if element_type(type_).kind == "index" else number(1, element_type(type_)) for type_ in types]
    return tuple(Datum(type_, shape, (value,)) for type_, shape, value in zip(types, shapes, values, strict=True))


def awkward_values(type_: ScalarType, functions: Sequence[ops.Function]) -> list[int]:
    """The values on which rewrites tend to go wrong, and the constants of the programs with their neighbours."""
    values = [number(small, type_) for small in (0, 1, -1, 2, 3, -7)]
    if type_.kind == "float":
        format_ = type_.format
        sizes = [0, 1, format_.infinity - 1, format_.infinity, format_.quiet_nan]
        values += [format_.with_sign(size, negative) for size in sizes for negative in (False, True)]
        values += [
            number(value, type_)
            for value in (Fraction(1, 10), Fraction(-1, 3), Fraction(5, 2), 1 << format_.fraction_bits + 1)
        ]
        # Just past a tie in a narrower format, where rounding twice differs from rounding once.
        ties = (1 + Fraction(1, 2 << bits) for bits in (7, 10, 23) if bits + 1 < format_.fraction_bits)
        values += [number(tie, type_) + 1 for tie in ties]
    elif type_.kind != "index":
        values += [type_.lowest, type_.highest, to_signed(type_.width, type_.width)]
    for function in functions:
        for op in function.body.walk():
            if isinstance(op, Constant) and element_type(op.results[0].type) == type_:
                values += [to_signed(op.elements[0] + step, type_.width) for step in (-1, 0, 1)]
    return values


def scrambled(datum: Datum, choices: Sequence[Scalar], generator: random.Random) -> Datum:
    """Drawing from only a few of the choices makes coincidences, such as all zeros, likely."""
    few = generator.choices(choices, k=generator.choice((1, 2, 4, len(choices))))
    return Datum(datum.type, datum.shape, tuple(generator.choices(few, k=datum.pattern_length)), datum.overrides)
