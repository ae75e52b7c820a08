"""Inputs, as signed bit patterns. They are made without the prover's own float code, which is under test."""

import math
import struct

# The bits of the exponent and of the fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}
INTEGERS = ("i1", "i5", "i8", "i16", "i32", "i64")
ELEMENTS = (*INTEGERS, "index", *FLOATS)


def width(element):
    return 64 if element == "index" else int(element.lstrip("ibf"))


def lowest(element):
    return -(1 << (width(element) - 1))


def signed(bits, element):
    return (bits - lowest(element)) % (1 << width(element)) + lowest(element)


def magnitude(bits, element):
    return bits & ~lowest(element)


def infinity(element):
    exponent, fraction = FLOATS[element]
    return ((1 << exponent) - 1) << fraction


def is_nan(bits, element):
    return element in FLOATS and magnitude(bits, element) > infinity(element)


def float_bits(number, element):
    if element == "bf16":
        return float_bits(number, "f32") >> 16
    code = {"f16": "<e", "f32": "<f", "f64": "<d"}[element]
    return int.from_bytes(struct.pack(code, number), "little", signed=True)


def extremes(element):
    """The values at which most rules have a special case. Every pair of them is tried."""
    if element not in FLOATS:
        near = (0, 1, -1, 2, -3, width(element) - 1, width(element), lowest(element), ~lowest(element))
        return list(dict.fromkeys(signed(value, element) for value in near))
    positive = [0, float_bits(1, element), infinity(element)]
    nan = infinity(element) | 1 << (FLOATS[element][1] - 1)
    return [*positive, *(bits + lowest(element) for bits in positive), 1, infinity(element) - 1, nan]


def awkward(element):
    if element not in FLOATS:
        # Conversions to floats meet a tie at the first of each pair, and just miss it at the second.
        ties = [(1 << bits) + 1 for bits in (8, 11, 24, 53)] + [(1 << 62) + (1 << 38) + 1, (1 << 24) + 3]
        return list(dict.fromkeys([*extremes(element), *(signed(value, element) for value in ties)]))
    normal, half = 1 << FLOATS[element][1], float_bits(0.5, element)
    numbers = (0.5, 1.5, 2.5, 3, 127.5, 128, 255.5, 256, 32768)
    positive = [normal - 1, normal, half - 1, *(float_bits(number, element) for number in numbers)]
    positive.append(float_bits(normal, element) + 1)
    return [*extremes(element), *positive, *(bits + lowest(element) for bits in positive)]


def ordinary(rng, element):
    """Small enough that sums and products of them stay finite, and fine enough that they round."""
    if element in FLOATS:
        return float_bits(rng.uniform(-4, 4), element)
    return signed(rng.randint(-99, 99), element)


def any_bits(rng, element):
    return signed(rng.getrandbits(width(element)), element)


def varied(rng, element):
    """Never a signalling NaN: hardware and libm disagree on what `maxnumf` and `powf` make of one."""
    bits = rng.choice((ordinary(rng, element), any_bits(rng, element), rng.choice(awkward(element))))
    return bits | 1 << (FLOATS[element][1] - 1) if is_nan(bits, element) else bits


def literal(bits, element):
    if element in FLOATS:
        return f"0x{bits % (1 << width(element)):X}"
    return str(bool(bits)).lower() if element == "i1" else str(bits)


def dense(elements, shape, element):
    def nested(part, sizes):
        if not sizes:
            return literal(part[0], element)
        step = math.prod(sizes[1:])
        return "[" + ", ".join(nested(part[at : at + step], sizes[1:]) for at in range(0, len(part), step)) + "]"

    return f"dense<{nested(elements, shape) if elements else ''}>"
