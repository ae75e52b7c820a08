"""A body of which nothing is known but what the folder has asked, and a concrete body that stands in for it."""

from collections.abc import Callable, Sequence

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.arith.kinds import Kind
from prover.dialects.linalg.structured import LoopIndex
from prover.folders.audit.path import Path
from prover.folders.dsl.bodies import Body, Computed, Yield
from prover.folders.dsl.nodes import Element
from prover.folders.dsl.symbols import Undecided
from prover.folders.dsl.types import Type
from prover.folders.match.concrete import ConcreteLowering
from prover.ir import ops
from prover.ir.graph import Builder
from prover.ir.types import INDEX, ScalarType, element_type, scalar_type

_WORD = scalar_type("i32")
_OUTSIDE = -1


class OpaqueBody(Body):
    """Any body at all: unknown values, and an unknown condition for being defined."""

    def __init__(
        self,
        path: Path,
        types: Sequence[Type],
        result_types: Sequence[Type],
        loop_count: int | None,
        new_scalar: Callable[[Type], Element],
    ) -> None:
        """With a number of loops, it is the body of a linalg op."""
        self._path, self._new_scalar, self.number = path, new_scalar, path.opaque_bodies
        path.opaque_bodies += 1
        self._types, self._result_types = list(types), list(result_types)
        self._output_count, self._loop_count = 0 if loop_count is None else len(result_types), loop_count or 0
        self._total, self._indexed = path.flag("plain"), path.flag("rare") if loop_count else logic.FALSE
        # An input that nobody asks about is used, for a body that may use it may also ignore it.
        self._used = {position: path.flag("rare") for position in range(self._input_count, len(types))}
        self._yields: list[Yield] = []

    def _is_total(self) -> Term:
        return self._total

    def _uses_index(self) -> Term:
        return self._indexed

    def _uses(self, position: int) -> Term:
        if position not in self._used:
            self._used[position] = self._path.flag("plain")
        return self._used[position]

    def gates(self) -> list[Term]:
        """For each argument, when it counts."""
        return [self._used.get(position, logic.TRUE) for position in range(len(self._types))]

    def yields(self) -> list[Yield]:
        """A result that nobody asks about is computed, for the same reason."""
        return [*self._yields, *map(Computed, range(len(self._yields), len(self._result_types)))]

    def _yield(self, result: int) -> Yield:
        while len(self._yields) <= range(len(self._result_types))[result]:
            self._yields.append(self._next_yield())
            if len(self._yields) == len(self._result_types) and not any(isinstance(y, Computed) for y in self._yields):
                self._path.assume(logic.implies(self._total, self._uses_nothing_else()))
        return self._yields[result]

    def _next_yield(self) -> Yield:
        own, path = len(self._yields), self._path
        earlier = dict.fromkeys(found for found in self._yields if isinstance(found, Computed))
        options: list[int | Computed] = [Computed(own), *earlier, _OUTSIDE, *range(len(self._types))]
        found = path.choose("what a body yields", options)
        type_ = self._result_types[own]
        if isinstance(found, Computed):
            path.assume((type_ == self._result_types[found.first])._term)
        elif found == _OUTSIDE:
            return self._new_scalar(type_)
        else:
            path.assume(logic.all_of((type_ == self._types[found])._term, self._uses(found)))
        return found

    def _uses_nothing_else(self) -> Term:
        yielded = {found for found in self._yields if isinstance(found, int)}
        others = (self._uses(position) for position in range(len(self._types)) if position not in yielded)
        return logic.negate(logic.any_of(self._indexed, *others))

    def stand_in(self, lowering: ConcreteLowering, variant: int) -> ops.Block:
        """A body with this one's traits, in which each operand counts, and so does their order.

        `variant` picks the operand that it divides by, if it may be undefined.
        """
        build, arguments = Builder(), [ops.Value(lowering.element_type(type_)) for type_ in self._types]

        def arith(kind: Kind, *operands: ops.Value) -> ops.Value:
            return build.value(Elementwise, _WORD, kind, operands, name=f"arith.{kind}")

        terms = [
            _converted(build, own, _WORD)
            for own, gate in zip(arguments, self.gates(), strict=True)
            if lowering.known(gate)
        ]
        loops = range((self._loop_count or 0) if lowering.known(self._indexed) else 0)
        indices = [_converted(build, build.value(LoopIndex, INDEX, loop), _WORD) for loop in loops]
        total = factor = build.value(Constant, _WORD, (2 * self.number + 3,))
        is_partial = not lowering.known(self._total)
        if is_partial:
            total = arith("divui", factor, terms[variant % len(terms)] if terms else factor)
        for term in (*terms, *indices):
            total = arith("muli", arith("addi", total, term), factor)
        results: list[ops.Value] = []
        for found, type_ in zip(self.yields(), self._result_types, strict=True):
            if not isinstance(found, Computed):
                results.append(arguments[found] if isinstance(found, int) else lowering.value(found))
            elif found.first < len(results):
                results.append(results[found.first])
            else:
                total = arith("addi", arith("muli", total, factor), factor) if results else total
                results.append(_converted(build, total, lowering.element_type(type_)))
        if is_partial and not any(isinstance(found, Computed) for found in self.yields()):
            arith("divui", factor, arith("ori", total, factor))
        return build.block(arguments, results)


def _converted(build: Builder, value: ops.Value, type_: ScalarType) -> ops.Value:
    """Keeps the low bits."""

    def cast(kind: Kind, source: ops.Value, result: ScalarType) -> ops.Value:
        return (
            source if source.type == result else build.value(Elementwise, result, kind, (source,), name=f"arith.{kind}")
        )

    was = element_type(value.type)
    if {was.kind, type_.kind} & {"opaque", "foreign"}:
        raise Undecided(f"an example would need an opaque body from {was} to {type_}")
    if INDEX in (was, type_):
        return cast("index_cast", value, type_)
    bits = cast("bitcast", value, scalar_type(f"i{was.width}"))
    return cast(
        "bitcast", cast("extsi" if was.width < type_.width else "trunci", bits, scalar_type(f"i{type_.width}")), type_
    )
