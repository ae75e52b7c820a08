"""A hunt from seeds: feeds their lanes to the workers in turn, and keeps the findings that are nearest to a seed."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from prover.compilers.hunt.groups import Group, Groups, signature
from prover.compilers.hunt.lanes import Found, Lane, Seed, Tally
from prover.compilers.validate.results import Trial
from prover.refinement.tasks import Options
from prover.workers.opening import Workers
from prover.workers.pool import WorkerError

# A few seeds get several lanes each. The number does not follow the workers, or findings would.
_LEAST_LANES = 8
_FIRST_BATCH, _LARGEST_BATCH = 24, 192
_BATCHES_PER_WORKER = 2
# A seed of which so many variations were tried, and none decided, is left for the others.
_FRUITLESS = 160
_MAX_KEPT = 4000
_SPARE_SECONDS = 30.0

_T = TypeVar("_T")
_Explored = tuple[Lane, Tally, list[Found]]


@dataclass
class _Kept:
    found: Found
    count: int = 0


def _distance(found: Found) -> tuple[int, int]:
    """A sort key that puts findings first which are small and few edits from their seed."""
    return found.trial.before.count("\n") + len(found.steps), len(found.trial.before)


class SeededHunt:
    def __init__(self, pool: Workers, seeds: Sequence[Seed], random_seed: int, options: Options) -> None:
        self._pool, self._options = pool, options
        self.tallies = {seed: Tally() for seed in seeds}
        copies = range(-(-_LEAST_LANES // len(seeds)))
        self._waiting = deque(Lane(seed, f"{random_seed} {copy} {seed.name}") for copy in copies for seed in seeds)
        self._kept: dict[object, _Kept] = {}
        # The edits that lead to a program which could not be checked, and what became of its worker.
        self.first_losses: dict[Seed, tuple[tuple[str, ...], str]] = {}

    @property
    def total(self) -> Tally:
        total = Tally()
        for tally in self.tallies.values():
            total.add(tally)
        return total

    def batches(self, budget: float, programs: float) -> Iterator[None]:
        """Yields after each batch, until the seconds or the programs are spent."""
        deadline = time.monotonic() + budget
        running: deque[tuple[Lane, int, Future[_Explored]]] = deque()
        while running or (self._waiting and programs > 0):
            while self._waiting and programs > 0 and len(running) < _BATCHES_PER_WORKER * self._pool.size:
                lane = self._waiting.popleft()
                count = int(min(_FIRST_BATCH << min(lane.batches, 8), _LARGEST_BATCH, programs))
                programs -= count
                running.append((lane, count, self._submit("explore", lane, count, self._options)))
            lane, count, task = running.popleft()
            try:
                lane, tally, found = self._explored(lane, count, task, deadline)
            except TimeoutError:
                return
            self._take(lane, tally, found)
            yield
            if time.monotonic() >= deadline:
                return

    def _submit(self, function: str, *arguments: object) -> Future[Any]:
        seconds = _SPARE_SECONDS + 6 * self._options.timeout
        return self._pool.submit(f"prover.compilers.hunt.exploring:{function}", arguments, seconds)

    def _explored(self, lane: Lane, count: int, task: Future[_Explored], deadline: float) -> _Explored:
        """If the batch kills its worker or runs out of time, each of its programs gets a task of its own."""

        def awaited(future: Future[_T]) -> _T:
            return future.result(max(0.0, deadline - time.monotonic()))

        with suppress(WorkerError):
            return awaited(task)
        try:
            batch, trials, lost = awaited(self._submit("draft", lane, count)), [], 0
            checks = [self._submit("check", lane.seed, [one], self._options) for one in enumerate(batch.variations)]
            for variation, check in zip(batch.variations, checks, strict=True):
                try:
                    trials += awaited(check)
                except WorkerError as error:
                    lost += 1
                    self.first_losses.setdefault(lane.seed, (variation.steps, str(error)))
            lane, tally, found = awaited(self._submit("conclude", batch, trials))
            return lane, replace(tally, lost=lost), found
        except WorkerError as error:
            self.first_losses.setdefault(lane.seed, ((), str(error)))
            return replace(lane, batches=lane.batches + 1), Tally(lost=count), []

    def _take(self, lane: Lane, tally: Tally, found: list[Found]) -> None:
        own = self.tallies[lane.seed]
        own.add(tally)
        if (tally.made or tally.lost) and (own.decided or own.made + own.lost < _FRUITLESS):
            self._waiting.append(lane)
        for one in found:
            kept = self._kept.setdefault(signature(one.trial), _Kept(one))
            kept.found, kept.count = min(kept.found, one, key=_distance), kept.count + 1
        if len(self._kept) > _MAX_KEPT:
            self._merge_all_but(_MAX_KEPT // 2)

    def _grouped(self) -> tuple[Groups, dict[object, Group]]:
        """Grouping wants the smallest programs first."""
        groups, homes = Groups(), {}
        for rank, (key, kept) in enumerate(sorted(self._kept.items(), key=lambda item: _distance(item[1].found))):
            homes[key] = groups.add(kept.found.trial, rank, kept.count)
        return groups, homes

    def _merge_all_but(self, count: int) -> None:
        """So that memory stays flat, the farthest findings only count towards the smallest of their group."""
        for key, group in list(self._grouped()[1].items())[count:]:
            if (home := signature(group.smallest)) != key:
                self._kept[home].count += self._kept.pop(key).count

    def groups(self) -> list[tuple[Group, Found]]:
        def origin(trial: Trial) -> Found:
            return self._kept[signature(trial)].found

        return [(group, origin(group.smallest)) for group in self._grouped()[0].all()]
