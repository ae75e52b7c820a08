"""How to read fastmath flags.

An op with a flag such as `reassoc` may give one of several values. AFTER's must be taken as unknown. BEFORE's may be
taken as any permitted value: the exact one, or the one that the same op with the same flags gives in AFTER.
"""

from collections.abc import Iterator

from prover.ir import catalog, ops
from prover.semantics.frame import Reading

Flags = frozenset[str]


def _flagged_ops(function: ops.Function) -> set[tuple[str, Flags]]:
    elementwise = (op for op in function.body.walk() if isinstance(op, ops.Elementwise))
    return {(op.kind, op.flags & catalog.RELAXING_FLAGS) for op in elementwise}


def readings(before: ops.Function, after: ops.Function, nonempty: bool) -> Iterator[tuple[Reading, Reading]]:
    """Each is sound; a proof under one is enough."""
    in_before, in_after = _flagged_ops(before), _flagged_ops(after)
    exact: dict[tuple[str, Flags], Flags] = {op: frozenset() for op in in_before - in_after}
    yield Reading(True, nonempty, exact), Reading(False)
    if not any(flags for _, flags in in_before):
        return
    yield Reading(True, nonempty, exact, takes_identities=True), Reading(False)
    # Where every op of a kind in BEFORE has some flags, an op of AFTER with fewer flags stays within what they permit.
    shared = {
        kind: Flags.intersection(*(flags for other, flags in in_before if other == kind)) for kind, _ in in_before
    }
    widened = {(kind, flags): shared[kind] for kind, flags in in_after if kind in shared and flags <= shared[kind]}
    narrowed = {(kind, flags): shared[kind] for kind, flags in in_before}
    yield Reading(True, nonempty, narrowed, takes_identities=True), Reading(False, False, widened)
