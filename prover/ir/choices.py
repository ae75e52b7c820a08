"""The choice point that forks, and the structures of tensor ops to choose from.

A program that makes choices is run once for each way of making them, depth first, in constant memory.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from prover.ir.ops import Groups

T = TypeVar("T")


class DeadEnd(BaseException):
    """Abandons one run: its choices admit nothing. Not an `Exception`, so that a folder cannot catch it by accident."""


@dataclass
class _Fork:
    options: Sequence[Any]
    taken: int = 0


class Choices:
    def __init__(self, trail: list[_Fork]) -> None:
        self._trail = trail
        self._depth = 0

    @property
    def taken(self) -> tuple[int, ...]:
        """The position of each option picked so far. As the `prefix` of `explore`, it leads back here."""
        return tuple(fork.taken for fork in self._trail[: self._depth])

    def pick(self, options: Sequence[T] | Callable[[], Sequence[T]]) -> T:
        """Options that are costly to find may be given as a function. It is called once, not in each run."""
        if self._depth == len(self._trail):
            self._trail.append(_Fork(()))
        fork = self._trail[self._depth]
        fork.options = fork.options or (options() if callable(options) else options)
        if not fork.options:
            raise DeadEnd
        self._depth += 1
        picked: T = fork.options[fork.taken]
        return picked


class Branch:
    """The runs that start with the same choices."""

    def __init__(self, prefix: Sequence[int] = ()) -> None:
        self._trail = [_Fork((), taken) for taken in prefix]
        # So many forks at the start of the trail stay as they are.
        self._fixed = len(prefix)

    def outcomes(self, run: Callable[[Choices], T]) -> Iterator[T]:
        trail = self._trail
        while True:
            try:
                outcome = run(Choices(trail))
            except DeadEnd:
                pass
            else:
                yield outcome
            while len(trail) > self._fixed and trail[-1].taken + 1 >= len(trail[-1].options):
                trail.pop()
            if len(trail) == self._fixed:
                return
            trail[-1].taken += 1

    def split(self) -> list["Branch"]:
        """After an outcome: gives away the untried options of the first fork that has any, each as a branch."""
        for depth, fork in enumerate(self._trail[self._fixed :], self._fixed):
            if untried := range(fork.taken + 1, len(fork.options)):
                self._fixed = depth + 1
                path = [earlier.taken for earlier in self._trail[:depth]]
                return [Branch([*path, taken]) for taken in untried]
        return []


def explore(run: Callable[[Choices], T], prefix: Sequence[int] = ()) -> Iterator[T]:
    """What `run` returns for each way of making its choices. The first choices stay as `prefix` has them."""
    return Branch(prefix).outcomes(run)


def groupings(expanded_rank: int, collapsed_rank: int) -> list[Groups]:
    """Every reassociation between two ranks."""
    if not 0 < collapsed_rank <= expanded_rank:
        return [()] * (collapsed_rank == 0)
    return [
        tuple(tuple(range(*ends)) for ends in itertools.pairwise((0, *cuts, expanded_rank)))
        for cuts in itertools.combinations(range(1, expanded_rank), collapsed_rank - 1)
    ]


def projections(loop_count: int, rank: int) -> list[tuple[int, ...]]:
    """Every projected permutation, as the loop that indexes each dim."""
    return list(itertools.permutations(range(loop_count), rank))
