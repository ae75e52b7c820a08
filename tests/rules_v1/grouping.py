"""Reassociations: helpers that several entries share."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence

from prover.rules import Condition, Shape

Grouping = list[list[int]]


def consecutive(lengths: Iterable[int]) -> Grouping:
    return [list(range(*ends)) for ends in itertools.pairwise(itertools.accumulate(lengths, initial=0))]


def splits(dims: Sequence[int], count: int) -> Iterator[Grouping]:
    """Every way to cut these dims into so many groups."""
    for cuts in itertools.combinations(range(1, len(dims)), count - 1):
        yield [list(dims[start:end]) for start, end in itertools.pairwise((0, *cuts, len(dims)))]


def without(units: Collection[int], rank: int) -> Grouping:
    """The groups that fold the given dims into their neighbours."""
    ends = [dim + 1 for dim in range(rank) if dim not in units]
    return [list(range(*bounds)) for bounds in itertools.pairwise([0, *ends[:-1], rank])] if ends else []


def is_determined(group: Shape) -> Condition:
    """Whether the product of these dims fixes each of them."""
    return group.is_static | ((group.dynamic_count == 1) & ~group.has(0))
