"""Inputs on which a network gives varied numbers of modest size, and awkward ones made from those."""

import itertools
import math
import random
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache

from prover.interpreter.values import Index, Scalar
from prover.ir.types import ScalarType, TensorType, Type, element_type, static_shape
from prover.refinement.search.inputs import Datum, Input, awkward_values, number

# Integers are often positions in a table or divisors, so the ranges that suit most programs come last.
INTEGER_RANGES = (range(1, 60), range(2), range(1, 2))


def shapes_of(types: Sequence[Type], first: int, step: int = 0) -> list[Index]:
    """In each argument, the dynamic sizes count up from `first`."""
    shapes = []
    for type_ in types:
        sizes = itertools.count(first, step)
        shapes.append(tuple(next(sizes) if size is None else size for size in static_shape(type_)))
    return shapes


def modest(
    types: Sequence[Type], shapes: Sequence[Index], integers: range, seed: int = 0, scale: Fraction = Fraction(1)
) -> Input:
    generator = random.Random(seed)
    data = (Datum(type_, shape, ()) for type_, shape in zip(types, shapes, strict=True))
    return tuple(replace(datum, pattern=_pattern(datum, integers, scale, generator)) for datum in data)


def _pattern(datum: Datum, integers: range, scale: Fraction, generator: random.Random) -> tuple[Scalar, ...]:
    type_, length = element_type(datum.type), datum.pattern_length
    if type_.kind != "float":
        choices = range(1, 2) if type_.kind == "index" and not isinstance(datum.type, TensorType) else integers
        return tuple(
            number(value, type_) for value in generator.sample(choices, length, counts=[length] * len(choices))
        )
    if len(datum.shape) < 2:
        # A vector may be a variance, so it is positive.
        values = generator.choices(range(50, 150), k=length)
    else:
        # A sum of many products with weights stays small only if they cancel, and shrink with their number.
        half = generator.choices(range(1, 100), k=length // 2)
        values = generator.sample([*half, *(-value for value in half), 1][:length], length)
        if None not in static_shape(datum.type):
            scale /= 1 << max(0, math.prod(datum.shape[1:]).bit_length() // 2 - 1)
    return tuple(map(_hundredths(scale, type_), values))


@lru_cache(maxsize=256)
def _hundredths(scale: Fraction, type_: ScalarType) -> Callable[[int], int]:
    return cache(lambda count: number(count * scale / 100, type_))


def awkward(base: Input, positions: Iterable[int], may_be_poison: bool) -> Iterator[Input]:
    """`base` with one argument spoilt: in one element, so that the rest still tells values apart, or in all."""
    for position in positions:
        datum = base[position]
        type_ = element_type(datum.type)
        if type_.kind == "float":
            format_ = type_.format
            single = [format_.quiet_nan, format_.infinity, format_.with_sign(format_.infinity, True)]
            whole = [0, format_.with_sign(0, True), number(-1, type_), format_.infinity - 1]
        else:
            single, whole = awkward_values(type_, ()), [0, -1]
        spoilt = [replace(datum, overrides={0: value}) for value in [*[None] * may_be_poison, *single]]
        spoilt += [replace(datum, pattern=(value,), overrides={}) for value in whole]
        yield from ((*base[:position], each, *base[position + 1 :]) for each in spoilt)


def signed(input_: Input, seed: int) -> Input:
    """With the sign of some elements turned, also in vectors. Where that gives a NaN, it tries what NaNs do."""
    generator = random.Random(seed)

    def turned(datum: Datum) -> Datum:
        type_ = element_type(datum.type)
        if type_.kind == "index" or generator.random() < 0.5:
            return datum
        mask = type_.lowest if type_.kind == "float" else -1
        return replace(datum, pattern=tuple((bits or 0) ^ generator.choice((0, mask)) for bits in datum.pattern))

    return tuple(map(turned, input_))


def coarse(input_: Input, seed: int, kinds: Container[str]) -> Input:
    """With only a few small numbers in the arguments of these kinds, so that there are ties and zeros."""
    generator = random.Random(seed)

    def redrawn(datum: Datum) -> Datum:
        choices = [number(value, element_type(datum.type)) for value in (-1, 0, 1, 2)]
        return replace(datum, pattern=tuple(generator.choices(choices, k=datum.pattern_length)))

    return tuple(redrawn(datum) if element_type(datum.type).kind in kinds else datum for datum in input_)
