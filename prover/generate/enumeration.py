"""Lists every program of a family, smallest first, in bounded memory.

Each choice has a cost: nothing for its plainest option, and more for each dim, op, static size and the like. The size
of a program is the sum. One size after the other is explored, by the same forking choice point that audits use.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from random import Random
from typing import TypeVar

from prover.ir.choices import Choices, DeadEnd, explore

T = TypeVar("T")
Costed = Sequence[tuple[T, int]]

# The programs of one size come from about this many branches in turn, so a budget that ends early has seen all kinds.
_BRANCHES = 300


class _Branch(BaseException):
    """Stops a run at the depth where the branches part."""


@dataclass
class _Level:
    size: int
    seed: int
    # Some option was too costly, so there are larger programs.
    has_more: bool = False


class Draw:
    def __init__(self, choices: Choices, level: _Level, depth: int | None = None) -> None:
        self._choices, self._level, self._picks_left = choices, level, depth
        self.left = level.size

    def pick(self, options: Costed[T] | Callable[[], Costed[T]]) -> T:
        """One of the options that the size still allows. Each comes with its cost."""

        def affordable() -> list[tuple[T, int]]:
            offered = options() if callable(options) else options
            kept = [option for option in offered if option[1] <= self.left]
            self._level.has_more |= len(kept) < len(offered)
            if len(kept) > 1:
                # A tuple of integers hashes alike in every process.
                Random(hash((self._level.seed, *self._choices.taken))).shuffle(kept)
            return kept

        if self._picks_left is not None:
            if self._picks_left == 0:
                raise _Branch
            self._picks_left -= 1
        picked, cost = self._choices.pick(affordable)
        self.left -= cost
        return picked

    def first_or(self, options: Sequence[T], cost: int = 1) -> T:
        """The first option is free."""
        return self.pick(lambda: [(option, cost * bool(at)) for at, option in enumerate(options)])

    def maybe(self, cost: int = 1) -> bool:
        return self.pick(((False, 0), (True, cost)))

    def count(self, least: int, most: int, cost: int = 1) -> int:
        """Each one above the least has that cost."""
        return self.pick([(number, cost * (number - least)) for number in range(least, most + 1)])


class RandomDraw(Draw):
    """Picks at random, and a cheap option more often."""

    def __init__(self, random: Random) -> None:
        self._random = random

    def pick(self, options: Costed[T] | Callable[[], Costed[T]]) -> T:
        if not (offered := options() if callable(options) else options):
            raise DeadEnd
        return self._random.choices(offered, [0.5**cost for _, cost in offered])[0][0]


def smallest_first(build: Callable[[Draw], T], seed: int = 0) -> Iterator[tuple[int, T]]:
    """Each thing that `build` can make, after its size. The seed only orders those of one size."""
    for size in count():
        level = _Level(size, seed)
        branches = deque(_below(build, level, prefix) for prefix in _prefixes(build, level))
        while branches:
            branch = branches.popleft()
            for made in islice(branch, 1):
                yield size, made
                branches.append(branch)
        if not level.has_more:
            return


def _below(build: Callable[[Draw], T], level: _Level, prefix: tuple[int, ...]) -> Iterator[T]:
    def run(choices: Choices) -> T:
        made = build(draw := Draw(choices, level))
        if draw.left:
            raise DeadEnd
        return made

    return explore(run, prefix)


def _prefixes(build: Callable[[Draw], T], level: _Level) -> list[tuple[int, ...]]:
    """The first few choices of every run: as few as give enough branches."""

    def run(choices: Choices) -> tuple[int, ...]:
        try:
            build(Draw(choices, level, depth))
        except _Branch:
            return choices.taken
        return choices.taken

    prefixes: list[tuple[int, ...]] = [()]
    for depth in count(1):
        prefixes = [longer for one in prefixes for longer in (explore(run, one) if len(one) == depth - 1 else [one])]
        if len(prefixes) >= _BRANCHES or all(len(prefix) < depth for prefix in prefixes):
            break
    Random(level.seed).shuffle(prefixes)
    return prefixes
