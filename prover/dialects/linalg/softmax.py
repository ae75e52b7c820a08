"""`linalg.softmax`, which means the four loop nests that MLIR decomposes it into."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.kinds import ELEMENTWISE_KINDS
from prover.dialects.linalg.indexing import projection
from prover.dialects.linalg.structured import Structured, moving
from prover.dialects.tensor.builders import Empty
from prover.dialects.tensor.reshapes import build_size
from prover.ir import codecs
from prover.ir.description import Attribute, describes
from prover.ir.graph import Builder
from prover.ir.ops import Block, Value
from prover.ir.sizes import CannotEditError, Mirror, Narrowing, Rule, Same, Sized, each_dim, rank, renumbered
from prover.ir.types import TensorType, element_type, static_shape, with_shape


@describes("linalg.softmax")
class Softmax(Sized):
    source: Value
    output: Value
    dim: Annotated[int, Attribute("dimension", codecs.INTEGER)]

    def why_unmodelled(self) -> str | None:
        source, output = self.source.type, self.output.type
        if not isinstance(source, TensorType) or [result.type for result in self.results] != [output]:
            return "linalg.softmax is modelled only on tensors, with one result of the type of `outs`"
        if source.element.kind != "float" or source.element != element_type(output):
            return f"linalg.softmax from {source.element} to {element_type(output)} is not modelled"
        return None

    def size_rules(self) -> Iterator[Rule]:
        yield from each_dim(Same, self.source, self.output)
        yield from each_dim(Mirror, self.output, self.results[0])

    def without_dims(self, edit: Narrowing) -> dict[str, Any]:
        if self.dim in edit.lost(self.source):
            raise CannotEditError
        return {"dim": renumbered([self.dim], edit.lost(self.source))[0]}

    def as_lowerable_ops(self) -> Block:
        return self.decomposed(*self.ways_to_find_the_maximum[0])

    @cached_property
    def ways_to_find_the_maximum(self) -> list[tuple[str, int]]:
        """The op and the starting bits of MLIR 22, of MLIR 19 and of PyTorch. All give the same softmax.

        They differ on a row that holds a NaN or nothing but -inf, whose softmax is NaN either way, and in the sign of
        a maximum of 0, which `exp` does not see.
        """
        format_ = element_type(self.source.type).format
        nan, lowest, infinity = (
            format_.with_sign(size, True) for size in (format_.quiet_nan, format_.infinity - 1, format_.infinity)
        )
        starts = [(name, start) for name in ("arith.maxnumf", "arith.maximumf") for start in (lowest, infinity)]
        return [("arith.maxnumf", nan), *starts]

    def decomposed(self, maximum: str, start: int) -> Block:
        out, element, count = Builder(self.location), element_type(self.source.type), rank(self.source)
        dims = [dim for dim in range(count) if dim != self.dim]
        whole, row, shape = projection(range(count)), projection(dims), static_shape(self.source.type)

        def body(arity: int, name: str, then: str = "") -> Block:
            inner, arguments = Builder(self.location), tuple(Value(element) for _ in range(arity))
            value = inner.value(Elementwise, element, ELEMENTWISE_KINDS[name], arguments[:2], name=name)
            if then:
                value = inner.value(Elementwise, element, ELEMENTWISE_KINDS[then], (value,), name=then)
            return inner.block(arguments, [value])

        def reduced(source: Value, name: str, bits: int) -> Value:
            fill = moving(out.value(Constant, element, (bits,)), rows, ((), projection(range(count - 1))))
            filled = out.value(Structured, rows.type, *fill)
            return out.value(Structured, rows.type, (source,), (filled,), (whole, row), count, body(2, name))

        def combined(source: Value, by: Value, *names: str) -> Value:
            maps = (whole, row, whole)
            return out.value(Structured, self.output.type, (source, by), (self.output,), maps, count, body(3, *names))

        sizes = tuple(build_size(out, self.source, dim) for dim in dims)
        rows = out.value(Empty, with_shape(self.source.type, [shape[dim] for dim in dims]), sizes)
        powers = combined(self.source, reduced(self.source, maximum, start), "arith.subf", "math.exp")
        return out.block((), [combined(powers, reduced(powers, "arith.addf", 0), "arith.divf")])
