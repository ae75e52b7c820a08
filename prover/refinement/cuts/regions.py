"""The ops of both sides between a pair of twins and the cuts before it, and a key that equal regions share."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from prover.algebra.recurrences import ITERATED
from prover.algebra.terms import Node, subterms
from prover.ir.ops import Op, Value
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.kinds import data_operands, is_tensor, is_weight
from prover.refinement.cuts.outline import Outline
from prover.refinement.prove.goals import READS
from prover.semantics.values import Element

_MAX_OPENED_TO_MATCH = 12
_MAX_WIDENINGS = 2


@dataclass(frozen=True)
class Part:
    """What one side has in a region."""

    flow: Dataflow
    root: Value
    inner: list[Value]
    # Cuts and arguments.
    leaves: list[Value]

    @property
    def ops(self) -> list[Op]:
        return list(dict.fromkeys(map(self.flow.producer.__getitem__, self.inner)))


@dataclass(frozen=True, eq=False)
class Region:
    # The cuts that it looks through.
    opened: frozenset[Value]
    before: Part
    after: Part


class Regions:
    def __init__(self, outline: Outline) -> None:
        self._outline, self._twins = outline, outline.twins

    def around(self, value: Value) -> Iterator[Region]:
        """Ever wider regions in which `value`, of AFTER, may be shown to refine its twin."""
        narrowest = self._region(value, frozenset([value, self._outline.cuts[value]]))
        region = self._matched(self._region(value, frozenset([value]))) or narrowest
        yield region
        for _ in range(_MAX_WIDENINGS):
            leaves = [leaf for part in (region.before, region.after) for leaf in part.leaves if self._may_open(leaf)]
            if not leaves:
                return
            wider = self._region(value, region.opened.union(leaves))
            yield (region := self._matched(wider) or wider)

    def _region(self, value: Value, opened: frozenset[Value]) -> Region:
        stops = _Closed(self._outline.cuts, opened)
        roots = ((self._twins.before, self._outline.cuts[value]), (self._twins.after, value))
        return Region(opened, *(Part(flow, root, *flow.cone([root], stops)) for flow, root in roots))

    def _may_open(self, leaf: Value) -> bool:
        cuts = self._outline.cuts
        return leaf in cuts and not is_weight(self._twins.before.producer[cuts[leaf]])

    def _matched(self, region: Region) -> Region | None:
        """Opens the cuts that only one side reaches, the latest first: the other side may compute the same inline."""
        cuts, position = self._outline.cuts, self._twins.before.position
        for _ in range(_MAX_OPENED_TO_MATCH):
            sides = [[leaf for leaf in part.leaves if self._may_open(leaf)] for part in (region.before, region.after)]
            lone = {cuts[leaf] for leaf in sides[0]} ^ {cuts[leaf] for leaf in sides[1]}
            if not lone:
                return region
            latest = max(lone, key=position.__getitem__)
            more = (leaf for leaves in sides for leaf in leaves if cuts[leaf] is latest)
            region = self._region(region.after.root, region.opened.union(more))
        return None

    @cached_property
    def _known_tensors(self) -> set[int]:
        facts = self._outline.facts
        return _tensors_read([*facts.hypotheses(), *facts.solved.values()])

    def key(self, region: Region) -> Hashable:
        """Regions share it if their lemmas differ only in the names of tensors about which nothing is known."""
        outline, facts, forms = self._outline, self._outline.facts, self._twins.forms
        parts = (region.before, region.after)
        if not all(forms[op].is_pure for part in parts for op in part.ops):
            return region.after.root
        mentioned: list[Node] = []

        def outside(value: Value) -> Hashable:
            content = outline.seen(value)
            if isinstance(content, Element):
                nodes: tuple[Node, ...] = (content.value, content.poison, content.any_nan, content.nan_is_signed)
            else:
                nodes = tuple(map(facts.normal, content.shape))
            mentioned.extend(nodes)
            return nodes

        # A number stands for a value, from its first use on.
        numbers: dict[Value, int] = {}
        leaves: list[Value] = []
        entries: list[Hashable] = []

        def visit(value: Value, part: Part) -> int:
            if value not in numbers:
                how = (twin.order, twin.has_same_shape) if (twin := self._twins.guessed.get(value)) else None
                if value in part.leaves:
                    leaves.append(value)
                    entry: Hashable = (value.type, how if how != (None, True) else None, outside(value))
                else:
                    op = part.flow.producer[value]
                    read = set(filter(is_tensor, data_operands(op)))
                    operands = (visit(used, part) if used in read else outside(used) for used in forms[op].operands)
                    entry = (forms[op].kind, op.results.index(value), *operands)
                numbers[value] = len(entries)
                entries.append(entry)
            return numbers[value]

        roots = tuple(visit(part.root, part) for part in parts)
        originals = [outline.cuts.get(leaf) or self._twins.first[leaf] for leaf in leaves]
        shapes = tuple(map(outside, originals))
        known = self._known_tensors | _tensors_read(mentioned)
        # A cut that is looked through is no leaf, but what is known of it may have helped.
        inner = (outline.cuts[value] for part in parts for value in part.inner if value in outline.cuts)
        helpers = tuple(original for original in inner if outline.number(original) in known)
        names = tuple(
            original if outline.number(original) in known else (originals.index(original), original in outline.cuts)
            for original in originals
        )
        twin = self._twins.guessed[region.after.root]
        return tuple(entries), roots, names, helpers, shapes, twin.order, twin.has_same_shape


@dataclass(frozen=True)
class _Closed:
    cuts: dict[Value, Value]
    opened: frozenset[Value]

    def __contains__(self, value: object) -> bool:
        return value in self.cuts and value not in self.opened


def _tensors_read(nodes: Iterable[Node]) -> set[int]:
    terms = subterms(*nodes, closed=())
    in_loops = (_tensors_read(term.data.recurrence.nodes) for term in terms if term.op in ITERATED)
    return {term.data for term in terms if term.op in READS}.union(*in_loops)
