"""The ways to read the float ops of BEFORE.

An op with a flag such as `reassoc` may give one of several values. AFTER's must be taken as unknown. BEFORE's may be
taken as any permitted value: the exact one, the one that the same op gives in AFTER with the same flags or fewer, or
one that the prover picks.
"""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from prover.dialects.arith import kinds as arith_kinds
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.vector.reductions import Accumulating
from prover.ir import ops
from prover.ir.assumptions import Legality
from prover.ir.types import element_type
from prover.semantics.reading import Reading, ZeroTie

Flags = frozenset[str]


def _flagged_ops(function: ops.Function) -> set[tuple[str, Flags]]:
    elementwise = (op for op in function.body.walk() if isinstance(op, Elementwise))
    return {(op.kind, op.flags & arith_kinds.RELAXING_FLAGS) for op in elementwise}


def _has_flags(step: ops.Block) -> bool:
    return any(isinstance(op, Elementwise) and op.flags for op in step.ops)


def _open_ties(function: ops.Function) -> Counter[str]:
    kinds = (op.kind for op in function.body.walk() if isinstance(op, Elementwise))
    return Counter(kind for kind in kinds if kind in ("minnumf", "maxnumf"))


def _gives_floats(op: ops.Op) -> bool:
    return any(element_type(result.type).kind == "float" for result in op.results)


def readings(before: ops.Function, after: ops.Function, legality: Legality) -> Iterator[Reading]:
    """Ways to read BEFORE. Each is sound, so a proof under one is enough. Those that assume nothing come first."""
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
    if chosen or any(isinstance(op, Accumulating) and _has_flags(op.nest.step) for op in before.body.walk()):
        yield Reading(True, legality, chosen, takes_identities=True, leaves_choices_open=True)
    if _open_ties(before) - _open_ties(after):
        yield from (Reading(True, legality, chosen, zero_tie=tie) for tie in get_args(ZeroTie))
    if any("reassoc" in flags for _, flags in chosen) and any(op.blocks for op in before.body.ops):
        yield Reading(True, legality, chosen, takes_identities=True, leaves_choices_open=True, regroups_empty_sums=True)
    if legality.reassoc and any(map(_gives_floats, (*before.body.walk(), *after.body.walk()))):
        yield Reading(True, legality, chosen, takes_identities=bool(chosen), assumes_reassoc=True)
