"""The promise that a `parallel` loop makes.

Two iterations that differ in it do not write one element, unless both write the same value without reading it.
"""

from collections.abc import Callable

from prover.algebra import logic
from prover.algebra.intervals import NATURAL
from prover.algebra.terms import ZERO, Term, fresh
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.ir import affine, ops
from prover.semantics.affine import evaluate
from prover.semantics.frame import Frame
from prover.semantics.linalg.writers import find_writers
from prover.semantics.values import Element, Index


def require_no_race(
    op: Structured, output: int, sizes: Index, frame: Frame, written: Callable[[Frame, Index], Element]
) -> None:
    """`written` gives the value that one iteration writes, for a body that reads no output."""
    map_ = op.maps[len(op.inputs) + output]
    if all(affine.Position(loop) in map_ for loop in range(op.loop_count) if loop not in op.reductions):
        return
    writers = find_writers(map_, [fresh("i", NATURAL) for _ in map_], sizes, frame.facts)
    racing = [loop for loop in writers.reduced if loop not in op.reductions]
    if not racing:
        return
    message = f"iterations of a parallel loop do not race on an element of result {output}"
    is_read = op.body.arguments[len(op.inputs) + output] in op.body.live_values
    deciding = [] if is_read else sorted(_deciding_loops(op, output).intersection(writers.reduced))
    if not is_read and not deciding:
        return
    has_rivals = logic.any_of(*(logic.at_least(sizes[loop], 2) for loop in racing))
    if is_read and not writers.equations:
        frame.require(logic.any_of(*(logic.less(size, 1) for size in sizes), logic.negate(has_rivals)), message)
        return

    def check(inner: Frame, points: Index) -> list[Element]:
        # Where all values of the open loops write one element, it is enough to hold each against the first.
        first, others = points[: len(sizes)], points[len(sizes) :] or [ZERO] * len(writers.reduced)
        second = [
            others[writers.reduced.index(loop)] if loop in writers.reduced else at for loop, at in enumerate(first)
        ]

        def agree(loops: list[int]) -> Term:
            return logic.all_of(*(logic.equal(first[loop], second[loop]) for loop in loops))

        meet = [logic.equal(*(evaluate(expr, at, inner.facts) for at in (first, second))) for expr in map_]
        races = logic.all_of(*meet, logic.negate(agree(racing))) if writers.equations else has_rivals
        is_benign = logic.FALSE
        if not is_read:
            a, b = written(inner, first), written(inner, second)
            # Poison from two sources may be refined to two values.
            are_equal = logic.all_of(logic.negate(a.poison), logic.negate(b.poison), logic.equal(a.value, b.value))
            is_benign = logic.any_of(agree(deciding), are_equal)
        inner.require(logic.implies(races, is_benign), message)
        return []

    frame.require_everywhere([*sizes, *(sizes[loop] for loop in writers.reduced if writers.equations)], check)


def _deciding_loops(op: Structured, output: int) -> set[int]:
    """The loops that the written value depends on."""
    cone = op.body.cone([output])
    if not cone.used_values.isdisjoint(cone.arguments[len(op.inputs) :]):
        what = f"a {op.name} whose parallel iterations write one element with what they read from another output"
        raise ops.UnsupportedError(f"{what} is not modelled", op.location)
    read = (map_ for argument, map_ in zip(cone.arguments, op.maps, strict=True) if argument in cone.used_values)
    indexed = {inner.loop for inner in cone.walk() if isinstance(inner, LoopIndex)}
    return indexed.union(*(affine.positions(*map_) for map_ in read))
