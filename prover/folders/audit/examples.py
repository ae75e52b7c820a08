"""The concrete program that a model makes of an instance, and whether the folder does the same on it."""

import math
from collections.abc import Sequence
from functools import cached_property

from prover.algebra.terms import Node as Formula
from prover.dialects.arith.constants import Constant
from prover.dialects.canonical import expression
from prover.folders.audit.models import Model, evaluate
from prover.folders.audit.opaque import OpaqueBody
from prover.folders.audit.path import Path
from prover.folders.dsl.bodies import Call
from prover.folders.dsl.constants import Literal
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.indices import DimOf, Index
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.symbols import Run, Undecided
from prover.folders.match.application import Application, Match, Replacement, apply_folder
from prover.folders.match.concrete import ConcreteLowering
from prover.folders.match.matching import FunctionProgram, matches
from prover.ir import ops
from prover.ir.types import INDEX
from prover.refinement.search.inputs import number

_MAX_CONSTANT_ELEMENTS = 1 << 16


class _ModelLowering(ConcreteLowering):
    """Puts a model's values in for the symbols."""

    def __init__(self, path: Path, model: Model, variant: int) -> None:
        super().__init__()
        self._path, self._model, self._variant = path, model, variant
        self._tagged: dict[tuple[int, ...], ops.Value] = {}
        self._firsts: dict[int, int] = {}

    def known(self, formula: Formula) -> int:
        return evaluate(formula, self._model)

    def program(self, match: Match) -> ops.Function:
        """A value is returned once for each use that the pattern does not show."""
        parts = list(walk(match.root))
        results = [result for part in parts if isinstance(part, Operation) for result in part._results]
        shown = {id(part) for part in parts} - set(map(id, match.results))
        nodes = {id(node): node for node in (*match.results, *parts, *results) if isinstance(node, Node)}
        used = (node for key, node in nodes.items() if key not in shown and self.known(node._is_used))
        return self.before([*used, *(node for node in nodes.values() if self.known(node._is_shared))])

    def leaf(self, node: Node) -> ops.Value:
        if not isinstance(node, Index):
            return super().leaf(node)
        if node._tag is None:
            return self._index(node, None)
        key = (self.known(node._tag), self.known(node._value), self.known(node._constant))
        if key not in self._tagged:
            self._tagged[key] = self._index(
                node, self._path.dims[~key[0]] if 0 <= ~key[0] < len(self._path.dims) else None
            )
        return self._tagged[key]

    def _index(self, node: Index, dim: DimOf | None) -> ops.Value:
        value = self.known(node._value)
        if self.known(node._constant):
            # Not shared with an equal constant: the folder may have asked whether the two are one value.
            return self.emit(Constant, "arith.constant", INDEX, (value,))
        is_dim = dim is not None and value == self.known(dim._value) and self.known(dim.source._resolved._is_shared)
        return (
            self.dim(dim)
            if dim is not None and is_dim and not any(part is node for part in walk(dim))
            else self.argument(INDEX)
        )

    def elements(self, operation: Literal) -> tuple[int, ...]:
        """They count up, and each constant starts at another number."""
        node, first = operation._results[0], self._firsts.setdefault(id(operation), len(self._firsts) + 1)
        if operation._elements or isinstance(node, Index):
            return operation._elements or (self.known(node._value),)
        count = 1 if self.known(operation._splat) else math.prod(size or 0 for size in self.shape(node))
        if count > _MAX_CONSTANT_ELEMENTS:
            raise Undecided(f"an example would need a constant of more than {_MAX_CONSTANT_ELEMENTS:,} elements")
        return tuple(number(first + at, self.element_type(node.element)) for at in range(count))

    def call(self, call: Call) -> Sequence[ops.Value]:
        is_opaque = isinstance(body := call.body, OpaqueBody)
        return self.inlined(call, body.stand_in(self, self._variant) if is_opaque else body._block)  # type: ignore[attr-defined]


class Example:
    def __init__(
        self, path: Path, match: Match, replacement: Replacement | None, model: Model, variant: int = 0
    ) -> None:
        self._match, self._replacement = match, replacement
        self._lowering = _ModelLowering(path, model, variant)
        self.before = self._lowering.program(match)

    @cached_property
    def after(self) -> ops.Function:
        assert self._replacement is not None
        return self._lowering.after(self.before, self._replacement)

    def behaves_as(self, rule: Rule, symbolic: Application) -> bool:
        """Whether the folder, run on this program, does what it did on the symbols."""
        assert rule._pattern
        for match in matches(rule._pattern, self.before.body.yields[0], FunctionProgram(self.before)):
            concrete = apply_folder(rule, match, Run())
            if concrete.is_declined or symbolic.is_declined or concrete.crash or symbolic.crash:
                if (concrete.is_declined, bool(concrete.crash)) == (symbolic.is_declined, bool(symbolic.crash)):
                    return True
            else:
                numbers: dict[object, int] = {}
                after = ConcreteLowering().after(self.before, concrete.value)
                if expression(after.body, numbers) == expression(self.after.body, numbers):
                    return True
        return False
