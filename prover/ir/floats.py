"""The bit layout of IEEE 754 binary formats. Bit patterns are held as signed integers, like every element."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

Rounding = Literal["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]
# In the order of MLIR's RoundingMode enum.
ROUNDINGS: tuple[Rounding, ...] = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")


def round_to_integer(magnitude: Fraction, negative: bool, rounding: Rounding) -> int:
    """The rounded magnitude of a number whose sign is given apart."""
    whole, rest = divmod(magnitude.numerator, magnitude.denominator)
    past_half = 2 * rest - magnitude.denominator
    if rounding == "to_nearest_even":
        return whole + (past_half > 0 or (past_half == 0 and whole % 2 == 1))
    if rounding == "to_nearest_away":
        return whole + (past_half >= 0)
    return whole + (rest > 0 and rounding == ("downward" if negative else "upward"))


@dataclass(frozen=True)
class FloatFormat:
    exponent_bits: int
    fraction_bits: int

    @property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @property
    def sign_bit(self) -> int:
        """What a set sign bit subtracts from the pattern."""
        return 1 << (self.width - 1)

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    @property
    def quiet_nan(self) -> int:
        return self.infinity | 1 << (self.fraction_bits - 1)

    @property
    def min_exponent(self) -> int:
        return 2 - (1 << (self.exponent_bits - 1))

    def magnitude(self, bits: int) -> int:
        return bits & (self.sign_bit - 1)

    def with_sign(self, magnitude: int, negative: bool) -> int:
        return magnitude - self.sign_bit if negative else magnitude

    def is_nan(self, bits: int) -> bool:
        return self.magnitude(bits) > self.infinity

    def is_finite(self, bits: int) -> bool:
        return self.magnitude(bits) < self.infinity

    def decode(self, bits: int) -> Fraction:
        """The value of a finite pattern."""
        exponent, significand = divmod(self.magnitude(bits), 1 << self.fraction_bits)
        if exponent:
            significand += 1 << self.fraction_bits
        scale = max(exponent - 1, 0) + self.min_exponent - self.fraction_bits
        return (-significand if bits < 0 else significand) * Fraction(2) ** scale

    def encode(self, value: Fraction | int, rounding: Rounding = "to_nearest_even", negative_zero: bool = False) -> int:
        if value == 0:
            return self.with_sign(0, negative_zero)
        size, negative = abs(Fraction(value)), value < 0
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), self.min_exponent)
        significand = round_to_integer(size * Fraction(2) ** (self.fraction_bits - exponent), negative, rounding)
        # The significand's leading one, and any carry from rounding, add into the exponent field.
        magnitude = ((exponent - self.min_exponent) << self.fraction_bits) + significand
        if magnitude >= self.infinity:
            stays_finite = rounding in ("toward_zero", "upward" if negative else "downward")
            magnitude = self.infinity - stays_finite
        return self.with_sign(magnitude, negative)


IEEE_FORMATS = {
    "f8E3M4": FloatFormat(3, 4),
    "f8E4M3": FloatFormat(4, 3),
    "f8E5M2": FloatFormat(5, 2),
    "bf16": FloatFormat(8, 7),
    "f16": FloatFormat(5, 10),
    "f32": FloatFormat(8, 23),
    "f64": FloatFormat(11, 52),
    "f128": FloatFormat(15, 112),
}
