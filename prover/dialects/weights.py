"""Large constants. Their elements stay bytes, and a proof knows them only by a digest."""

import hashlib
from dataclasses import dataclass, field

from prover.ir.ops import Block, Op, Opaque
from prover.ir.types import Type, element_type, static_count, static_shape, to_signed


@dataclass(frozen=True)
class Blob:
    """The elements of a constant: row-major and little-endian, with whole bytes for each."""

    digest: str
    width: int
    data: bytes = field(compare=False, repr=False)

    @staticmethod
    def of(data: bytes, type_: Type) -> "Blob":
        """Raises `ValueError` unless the data is laid out so, which packed bits are not."""
        element, shape = element_type(type_), static_shape(type_)
        blob = Blob(hashlib.sha256(data).hexdigest(), element.width, data)
        has_padding = element.width > 64 and element.width % 64
        if element.kind == "foreign" or None in shape or has_padding:
            raise ValueError
        if len(data) != static_count(type_) * blob.step:
            raise ValueError
        return blob

    @property
    def step(self) -> int:
        return (self.width + 7) // 8

    def __len__(self) -> int:
        return len(self.data) // self.step

    def __getitem__(self, offset: int) -> int:
        start = offset * self.step
        return to_signed(int.from_bytes(self.data[start : start + self.step], "little"), self.width)

    def elements(self) -> tuple[int, ...]:
        return tuple(self[offset] for offset in range(len(self))) or (0,)


@dataclass(frozen=True, eq=False)
class Weight(Op):
    """Made when a function is linked, of a constant, a resource or a global."""

    blob: Blob

    def as_lowerable_ops(self) -> Block:
        value = f'dense<"0x{self.blob.data.hex()}"> : {self.results[0].type}'
        constant = Opaque("arith.constant", self.location, self.results, properties={"value": value})
        return Block((), (constant,), self.results)
