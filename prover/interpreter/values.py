"""Concrete values, and the ways in which a run can stop."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from prover.ir.ops import Op

# An `index` as it is, anything else as its bits in two's complement. None is poison.
Scalar = int | None
Index = tuple[int, ...]


class AnyNaN(int):
    """A NaN that float arithmetic gave. Any other NaN could have come out as well."""


class SignedNaN(AnyNaN):
    """Such a NaN after its sign was set. Any other NaN of that sign could have come out."""


class Tensor:
    """Elements are computed on demand, so one element of a huge tensor is cheap."""

    def __init__(self, shape: Sequence[int], element: Callable[[Index], Scalar]) -> None:
        self.shape = tuple(shape)
        self._element = element
        self._seen: dict[Index, Scalar] = {}

    def __getitem__(self, index: Sequence[int]) -> Scalar:
        index = tuple(index)
        if index not in self._seen:
            assert is_inside(index, self.shape), f"{index} is outside {self.shape}"
            self._seen[index] = self._element(index)
        return self._seen[index]


class Opaque:
    """A value that only the ops of its own dialect look into, such as a memref."""


Concrete = Scalar | Tensor | Opaque


class UndefinedError(Exception):
    def __init__(self, op: Op, message: str, entries: Index = ()) -> None:
        super().__init__(f"{op.name}: {message}")
        self.op = op
        self.message = message
        # For an op that checks a table of coordinates: the point of each entry at fault, one after the other.
        self.entries = entries
        # The iterations of the bodies that were running, outermost first.
        self.points: list[Index] = []
        # Those of the `scf` loops among them.
        self.induction_values: list[int] = []


class InconclusiveError(Exception):
    """The run shows nothing either way."""


class IndexOverflowError(InconclusiveError):
    pass


class TooLargeError(InconclusiveError):
    pass


class TooManyStepsError(TooLargeError):
    def __str__(self) -> str:
        return "the replay would take too many steps"


def shape_of(value: Concrete) -> Index:
    return value.shape if isinstance(value, Tensor) else ()


def element_of(value: Concrete, index: Sequence[int]) -> Scalar:
    assert not isinstance(value, Opaque)
    return value[index] if isinstance(value, Tensor) else value


def show_shape(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape)) or "()"


def is_inside(index: Sequence[int], shape: Sequence[int]) -> bool:
    return len(index) == len(shape) and all(0 <= at < size for at, size in zip(index, shape, strict=True))


def every_index(shape: Sequence[int]) -> Iterator[Index]:
    """Each index in row-major order. `itertools.product` would first build each range, however long."""
    if 0 not in shape:
        for offset in itertools.count():
            index = unravel(offset, shape)
            if offset and (not shape or index[0] == shape[0]):
                return
            yield index


def ravel(index: Sequence[int], shape: Sequence[int]) -> int:
    offset = 0
    for at, size in zip(index, shape, strict=True):
        offset = offset * size + at
    return offset


def unravel(offset: int, shape: Sequence[int]) -> Index:
    """The first size is not used, so the first digit takes what is left."""
    digits = []
    for size in reversed(shape[1:]):
        offset, digit = divmod(offset, size)
        digits.append(digit)
    return (offset, *reversed(digits)) if shape else ()
