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

from prover.ir.choices import Branch, Choices, DeadEnd

T = TypeVar("T")
Costed = Sequence[tuple[T, int]]

# The programs of one size come from about this many branches in turn, so a budget that ends early has seen all kinds.
_BRANCHES = 300


@dataclass
class _Level:
    size: int
    seed: int
    # Some option was too costly, so there are larger programs.
    has_more: bool = False


class Draw:
    def __init__(self, choices: Choices, level: _Level) -> None:
        self._choices, self._level = choices, level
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
        yield from ((size, made) for made in _of_one_size(build, level))
        if not level.has_more:
            return


def _of_one_size(build: Callable[[Draw], T], level: _Level) -> Iterator[T]:
    """Takes one thing from each branch in turn. Branches split as they go, until there are enough of them."""

    def run(choices: Choices) -> T:
        made = build(draw := Draw(choices, level))
        if draw.left:
            raise DeadEnd
        return made

    root = Branch()
    turns = deque([(root, root.outcomes(run))])
    while turns:
        branch, outcomes = turns.popleft()
        for made in islice(outcomes, 1):
            yield made
            if len(turns) < _BRANCHES:
                turns.extend((other, other.outcomes(run)) for other in branch.split())
            turns.append((branch, outcomes))
