"""How to read fastmath flags.

An op with a flag such as `reassoc` may give one of several values. AFTER's must be taken as unknown. BEFORE's may be
taken as any permitted value: the exact one, or the one that the same op gives in AFTER with the same flags or fewer.
"""

from collections import Counter
from collections.abc import Iterator

from prover.algebra.facts import Facts
from prover.algebra.functions import ASSOCIATIVE
from prover.algebra.rewrite import Rewriter
from prover.algebra.terms import Poly, Term, subterms
from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.ir import ops
from prover.ir.assumptions import Legality
from prover.semantics.reading import Reading

Flags = frozenset[str]


def _flagged_ops(function: ops.Function) -> set[tuple[str, Flags]]:
    elementwise = (op for op in function.body.walk() if isinstance(op, Elementwise))
    return {(op.kind, op.flags & arith_kinds.RELAXING_FLAGS) for op in elementwise}


def readings(before: ops.Function, after: ops.Function, legality: Legality) -> Iterator[Reading]:
    """Ways to read BEFORE. Each is sound, so a proof under one is enough."""
    in_after = _flagged_ops(after)
    chosen = {
        (kind, flags): max(
            (fewer for other, fewer in in_after if other == kind and fewer <= flags),
            key=lambda fewer: (len(fewer), sorted(fewer)),
            default=Flags(),
        )
        for kind, flags in _flagged_ops(before)
        if flags
    }
    yield Reading(True, legality, chosen)
    if chosen:
        yield Reading(True, legality, chosen, takes_identities=True)
    if any("reassoc" in flags for _, flags in chosen):
        yield Reading(True, legality, chosen, takes_identities=True, reassociates=True)


def with_groupings_chosen(goal: Term, terms: list[Term], facts: Facts) -> Term:
    """Gives one sum or product of BEFORE that may be grouped at will the grouping that AFTER has for it."""
    for free in (term for term in terms if term.op in ASSOCIATIVE):
        for tree in terms:
            if _is_within(tree, free) and free not in subterms(tree) and _leaves(tree, free) == Counter(free.polys):
                return Rewriter(facts, {free: Poly.of(tree)}, deep=True).condition(goal)
    return goal


def _is_within(node: Term, free: Term) -> bool:
    """The same operation, with no flag that `free` lacks."""
    if f"{node.op}.reassoc" != free.op:
        return False
    return bool(node.data.result == free.data.result and set(node.data.flags) <= set(free.data.flags))


def _leaves(tree: Term, free: Term) -> Counter[Poly]:
    leaves: Counter[Poly] = Counter()
    todo = tree.polys
    while todo and leaves.total() <= len(free.args):
        part = todo.pop()
        if part not in free.args and part.atom and _is_within(part.atom, free):
            todo += part.atom.polys
        else:
            leaves[part] += 1
    return leaves
