"""The ops at the border between tensors and memrefs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from prover.ir import codecs
from prover.ir.description import Attribute, Effect, Read, Variadic, Written, describes
from prover.ir.ops import Op, Operands, Value
from prover.ir.sizes import Mirror, Rule, Same, Sized, each_dim


@dataclass(frozen=True, eq=False)
class _KeepsShape(Sized):
    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.reads[0], self.results[0])


@describes("bufferization.to_buffer", effects=Effect.WRITES)
class ToBuffer(_KeepsShape):
    source: Value
    is_read_only: Annotated[bool, Attribute("read_only", codecs.UNIT, False)] = False


@describes("bufferization.to_tensor", ignored=("restrict",))
class ToTensor(_KeepsShape):
    source: Read
    # Bufferization may overwrite the source to compute what is made of the result.
    is_writable: Annotated[bool, Attribute("writable", codecs.UNIT, False)] = False


@describes("bufferization.materialize_in_destination", ignored=("restrict", "writable"))
class Materialize(Sized):
    source: Value
    dest: Written

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Same, self.source, self.dest)
        yield from each_dim(Mirror, self.dest, *self.results)


@describes("bufferization.clone", effects=Effect.WRITES)
class Clone(_KeepsShape):
    source: Read


@describes("bufferization.dealloc")
class DeallocUnlessRetained(Op):
    """Frees each buffer that a true condition owns and no retained memref views. Gives the ownership of the latter."""

    owned: Annotated[Operands, Variadic(Effect.WRITES)]
    conditions: Operands
    retained: Operands
