"""What the bundled verifier asks of an op's static sizes, where that is other than the op's size rules say."""

from collections.abc import Iterable
from functools import singledispatch

from prover.dialects.linalg.structured import Structured
from prover.dialects.memref import views
from prover.dialects.tensor.padding import Concat, Pad
from prover.dialects.tensor.reshapes import Cast, Regrouping
from prover.ir import affine
from prover.ir.ops import Op
from prover.ir.sizes import Mirror, Reach, Rule, SameCount, Sized, Sum, rank


class LooseSum(Sum):
    """The sum may be dynamic although all of its terms are static."""


class InLoops(Reach):
    """Checked only if the size of each loop is static, in the first dim that the loop indexes."""


@singledispatch
def verifier_rules(op: Op) -> Iterable[Rule]:
    return op.size_rules() if isinstance(op, Sized) else ()


@verifier_rules.register
def _regrouping(op: Regrouping) -> Iterable[Rule]:
    rules = list(op.size_rules())
    if op.groups:
        return rules
    return [SameCount(op.source, op.results[0]), *(rule for rule in rules if rule.slots[1] != 1)]


@verifier_rules.register
def _concat(op: Concat) -> Iterable[Rule]:
    yield Mirror(*map(rank, (*op.sources, *op.results)))
    yield Mirror(op.dim in range(rank(op.results[0])), True)
    yield from (LooseSum(*rule.slots) if isinstance(rule, Sum) else rule for rule in op.size_rules())


@verifier_rules.register
def _cast(op: Cast | views.Cast) -> Iterable[Rule]:
    return [Mirror(rank(op.source), rank(op.results[0])), *op.size_rules()]


@verifier_rules.register
def _pad(op: Pad) -> Iterable[Rule]:
    return [Mirror(rank(op.source), rank(op.results[0]), len(op.low), len(op.high)), *op.size_rules()]


@verifier_rules.register
def _structured(op: Structured) -> Iterable[Rule]:
    loops = [axes[0] for axes in op.loop_axes()]
    is_implied = [axis in loops and isinstance(expr, affine.Position) for axis, expr in op.accesses()]
    yield from (InLoops(*access, loops) for access, skips in zip(op.accesses(), is_implied, strict=True) if not skips)
    yield from (rule for rule in op.size_rules() if isinstance(rule, Mirror))
