"""Which buffers each memref of a function may view, and what the function does to each buffer."""

from collections.abc import Collection, Iterable

from prover.dialects.bufferization import DeallocUnlessRetained
from prover.dialects.memref.boundary import BindBuffer, OnBuffers, SameBuffer, Select
from prover.dialects.memref.buffers import Dealloc, Realloc
from prover.dialects.memref.views import Metadata, Reinterpret, ViewOfBytes, ViewOp
from prover.dialects.scf.loops import For
from prover.ir.description import Effect, accesses
from prover.ir.ops import Block, Op, UnsupportedError, Value
from prover.ir.types import MemRefType, ScalarType, element_type

# Each runs exactly one of its blocks, once, and gives what that yields.
BRANCHES = ("scf.if", "scf.index_switch", "affine.if", "scf.execute_region")


def is_memref(value: Value) -> bool:
    return isinstance(value.type, MemRefType)


def touches_memory(op: Op) -> bool:
    inside = (inner for block in op.blocks for inner in block.walk())
    return any(is_memref(value) for one in (op, *inside) for value in (*one.reads, *one.results))


def written_by(op: Op) -> list[Value]:
    """Freeing counts as a write."""
    if isinstance(op, OnBuffers):
        return [op.operands[number] for number in op.written]
    return [value for value, access in accesses(op) if access & Effect.WRITES]


class Aliases:
    """A buffer goes by its root: the argument, or the result of the op that makes it."""

    def __init__(self, body: Block, unrecovered: Collection[Value] | None = None) -> None:
        """Given the roots that are `unrecovered`, a `reinterpret_cast` of any other is taken to keep to its dims."""
        self._roots: dict[Value, frozenset[Value]] = {}
        # A loop may hand a buffer on to another of its arguments, and from there to the next.
        earlier = None
        while earlier != self._roots:
            earlier = dict(self._roots)
            self._visit(body)
        ops = list(body.walk())
        self.written = self.written_in(body)
        # The roots whose elements are reached by position, and not only through the dims that they were made with.
        needs_no_elements = Dealloc | DeallocUnlessRetained | SameBuffer | Metadata | Reinterpret
        used = {value for op in ops if not isinstance(op, needs_no_elements) for value in op.reads}
        used.update(body.yields, *(block.yields for op in ops for block in op.blocks))
        self.reinterpreted = self.roots(
            op.source
            for op in ops
            if isinstance(op, ViewOfBytes) or (isinstance(op, Metadata) and op.results[0] in used)
        )
        cast = self.roots(op.source for op in ops if isinstance(op, Reinterpret))
        self.reinterpreted |= cast if unrecovered is None else cast.intersection(unrecovered)
        self.recovers = not cast <= self.reinterpreted
        # The element type that a buffer of bytes is viewed as.
        self.viewed_as: dict[Value, ScalarType] = {}
        for op in ops:
            if isinstance(op, ViewOfBytes) and (element := element_type(op.results[0].type)).name != "i8":
                for root in self.roots([op.source]):
                    if self.viewed_as.setdefault(root, element) != element:
                        raise UnsupportedError(
                            "views of one buffer as several element types are not modelled", op.location
                        )

    def _visit(self, block: Block) -> None:
        for op in block.ops:
            if isinstance(op, For):
                self._join(op.body.arguments[1:], op.inits)
            for inner in op.blocks:
                self._visit(inner)
            if isinstance(op, For):
                self._join(op.body.arguments[1:], op.body.yields)
                self._join(op.results, op.body.arguments[1:])
            elif op.name in BRANCHES:
                self._join(op.results, *(inner.yields for inner in op.blocks))
            elif isinstance(op, ViewOp):
                self._join(op.results[:1], [op.source])
            elif isinstance(op, BindBuffer):
                self._join(op.results[1:], op.results[:1])
            elif isinstance(op, Select) or op.name == "arith.select":
                self._join(op.results, op.reads[1:2], op.reads[2:])

    def _join(self, values: Iterable[Value], *sources: Iterable[Value]) -> None:
        for value, *its_sources in zip(values, *sources, strict=True):
            if is_memref(value):
                self._roots[value] = self._roots.get(value, frozenset()) | self.roots(its_sources)

    def roots(self, values: Iterable[Value]) -> frozenset[Value]:
        return frozenset(root for value in values for root in self._roots.get(value, [value]))

    def written_in(self, block: Block) -> frozenset[Value]:
        return self.roots(value for op in block.walk() for value in written_by(op))

    def freed_in(self, block: Block) -> frozenset[Value]:
        frees = (op for op in block.walk() if isinstance(op, Dealloc | DeallocUnlessRetained | Realloc))
        return self.roots(value for op in frees for value in written_by(op))
