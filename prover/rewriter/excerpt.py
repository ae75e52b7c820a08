"""Cuts one application of a folder out of its program, as a pair of functions.

Ops come in only through operands, starting at the root, so each of them dominates it.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.dialects.scf.branches import If
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.symbols import Undecided
from prover.folders.match.application import Match, Replacement
from prover.folders.match.concrete import ConcreteLowering
from prover.ir import ops
from prover.ir.description import Effect, effects
from prover.ir.types import INDEX, TensorType
from prover.rewriter.program import Program

# Of one match, with the ops in its bodies. Fusing without end would make each proof slower than the last.
MAX_MATCHED_OPS = 128
_MAX_SIZE_OPS = 64


def _captured(found: Iterable[ops.Op], yields: ops.Operands = ()) -> list[ops.Value]:
    """The values that these ops use and do not define, in order."""
    block = ops.Block((), tuple(found), yields)
    blocks = [block, *(inner for op in block.walk() for inner in op.blocks)]
    own = {value for inner in blocks for value in (*inner.arguments, *(r for op in inner.ops for r in op.results))}
    used = (value for inner in blocks for value in (*(read for op in inner.ops for read in op.reads), *inner.yields))
    return [value for value in dict.fromkeys(used) if value not in own]


@dataclass(frozen=True)
class Excerpt:
    program: Program
    # The results that are used of the op that is replaced.
    roots: ops.Operands
    matched: list[ops.Op]
    # The new ops, over the values of the program that they use.
    patch: ops.Block

    @staticmethod
    def matched_by(program: Program, match: Match) -> "Excerpt":
        """It leaves the root as it is."""
        roots = tuple(node._origin for node in match.results if node._origin and program.use_count(node._origin))
        seen = (part for part in walk(match.root) if isinstance(part, Node) and (part._parts or part is match.root))
        matched = dict.fromkeys(op for node in seen if node._origin and (op := program.definition(node._origin)))
        if sum(1 for _ in ops.Block((), tuple(matched), ()).walk()) > MAX_MATCHED_OPS:
            raise Undecided(f"the match has more than {MAX_MATCHED_OPS} ops, the limit")
        return Excerpt(program, roots, list(matched), ops.Block((), (), roots))

    def replaced_by(self, replacement: Replacement) -> "Excerpt":
        lowering = ConcreteLowering()
        lowering.seal()
        results = tuple(
            lowering.value(new) for old, new in replacement if new is not None and old._origin in self.roots
        )
        new = ops.Block((), tuple(lowering.ops), results).cone(range(len(results))).ops
        used = tuple(_captured(new, results))
        visible = {*_captured(self.matched), *(result for op in self.matched for result in op.results)}
        if not visible.difference(self.roots).issuperset(used):
            raise Undecided("the replacement uses a value that is not there before the op that it replaces")
        if any(effects(op) & ~Effect.MAY_BE_UNDEFINED for op in new):
            raise Undecided("the replacement reads or writes memory, and its proof would not see what else does")
        return replace(self, patch=ops.Block(used, new, results))

    def functions(self, with_sizes: bool) -> tuple[ops.Function, ops.Function]:
        """BEFORE and AFTER. Whatever they do not compute is an argument."""
        patch = self.patch
        known = dict.fromkeys((*self.matched, *self._context(with_sizes)))
        producers = {result: op for op in known for result in op.results}
        graph = {op: [producers[value] for value in _captured([op]) if value in producers] for op in known}
        try:
            ordered = tuple(TopologicalSorter(graph).static_order())
        except CycleError:
            raise Undecided("these ops use each other's results in a cycle") from None
        arguments = tuple(_captured(ordered, patch.arguments))
        after = ops.Block(arguments, (*ordered, *patch.ops), patch.yields).cone(range(len(self.roots)))
        return ops.Function("f", "", ops.Block(arguments, ordered, self.roots)), ops.Function("f", "", after)

    def _context(self, with_sizes: bool) -> Iterator[ops.Op]:
        """The scalar constants, and if wanted the nearest ops that compute indices and dynamic shapes."""
        todo = deque(_captured(self.matched, self.patch.arguments))
        seen = {result for op in self.matched for result in op.results}
        room = _MAX_SIZE_OPS if with_sizes else 0
        while todo:
            value = todo.popleft()
            if value in seen:
                continue
            is_tensor = isinstance(value.type, TensorType)
            is_size = None in value.type.shape if isinstance(value.type, TensorType) else value.type == INDEX
            op = self.program.definition(value)
            if is_tensor or not isinstance(op, Constant):
                op, room = (op, room - 1) if is_size and room else (None, room)
            seen.add(value)
            if op and not isinstance(op, LoopIndex | If) and not _uses_outer_loops(op):
                seen.update(op.results)
                todo += op.outputs if isinstance(op, Structured) else op.reads
                yield op


def _uses_outer_loops(op: ops.Op) -> bool:
    inner = (inner for block in op.blocks for inner in block.walk())
    return not isinstance(op, Structured) and any(isinstance(found, LoopIndex) for found in inner)
