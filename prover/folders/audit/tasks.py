"""The parts of an audit that run in worker processes."""

import functools
import itertools
import math
import pickle
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import LimitError, term_scope
from prover.folders.audit.generation import Generator
from prover.folders.audit.judging import Judge
from prover.folders.audit.lemmas import RecordedPick, SymbolicPick, apply_lemma
from prover.folders.audit.models import ModelFinder, evaluate
from prover.folders.audit.path import Path
from prover.folders.audit.proving import Attempts
from prover.folders.audit.reports import MAX_STRUCTURES, Instance, Plan, Prefix, Scope, Tally
from prover.folders.audit.work import Effort, Meter, spend
from prover.folders.bounds import Bounds
from prover.folders.deadline import deadline
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import Run, Runaway, Undecided
from prover.folders.match.application import Match
from prover.ir.choices import Choices, DeadEnd, explore
from prover.ir.ops import UnsupportedError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options

MAX_INSTANCES = 1_000
_SAMPLED_INSTANCES = 2
_SAMPLE_SIZE, _MAX_DRAWS, _DRAWS_PER_WORK = 150, 1_500, 6


class _OutOfWorkError(Exception):
    pass


class _Chance(Choices):
    def __init__(self, chance: random.Random) -> None:
        super().__init__([])
        self._chance, self._picked = chance, list[int]()

    @property
    def taken(self) -> Prefix:
        return tuple(self._picked)

    def pick(self, options: Any) -> Any:
        if not (options := options() if callable(options) else options):
            raise DeadEnd
        # Ranks and counts lean high: a sample is for the faults that the lower bounds do not show.
        draws = 2 if isinstance(options, range) else 1
        self._picked.append(max(self._chance.randrange(len(options)) for _ in range(draws)))
        return options[self._picked[-1]]


def plan(shipped: bytes, scope: Scope, earlier: Sequence[Bounds] = (), most: int = MAX_STRUCTURES) -> Plan:
    """The structures within the scope and outside the earlier bounds. If there are more than `most`, a sample."""
    rule: Rule = pickle.loads(shipped)
    if rule._pattern is None:
        return Plan([()])
    pattern, finder, chance, draws = rule._pattern, ModelFinder(), random.Random(0), itertools.count()

    def structure(choices: Choices) -> Prefix | None:
        next(draws)
        generator = Generator(Path(choices, finder), scope.bounds)
        try:
            generator.match(pattern)
        except UnsupportedError:
            # The audit of this structure meets it again, and reports it.
            return choices.taken
        return None if any(bounds.covers(generator.extent) for bounds in earlier) else choices.taken

    def by_chance() -> Prefix | None:
        try:
            return structure(_Chance(chance))
        except DeadEnd:
            return None

    with term_scope():
        found = list(itertools.islice((prefix for prefix in explore(structure) if prefix is not None), most + 1))
        if not (is_complete := len(found) <= most):
            drawn = (prefix for _ in range(_MAX_DRAWS) if (prefix := by_chance()) is not None)
            found = list(dict.fromkeys(itertools.islice(drawn, _SAMPLE_SIZE)))
    chance.shuffle(found)
    return Plan(found, is_complete, next(draws) // _DRAWS_PER_WORK)


def instance(rule: Rule, scope: Scope, choices: Choices, finder: ModelFinder) -> tuple[Path, Match]:
    assert rule._pattern
    path = Path(choices, finder, looks_past_guards=scope.seeks_missed_folds, shuffles=scope.is_sample)
    generator = Generator(path, scope.bounds)
    match = generator.match(rule._pattern)
    path.assume(generator.conditions())
    return path, match


def explore_instances(
    run: Callable[[Choices], None], prefix: Prefix, tally: Tally, limit: int, enough: float = math.inf
) -> None:
    """It ends once `enough` instances have passed the guard."""
    enough += tally.funnel.total()

    def guarded(choices: Choices) -> None:
        try:
            run(choices)
        except (Undecided, LimitError) as error:
            tally.give_up(str(error), is_final=isinstance(error, Runaway))
        except UnsupportedError as error:
            tally.fail(Instance(verdict=Verdict.UNSUPPORTED, reason=error.what))

    for count, _ in enumerate(explore(guarded, prefix), 1):
        tally.instances += 1
        spend(Effort.INSTANCE)
        if count > limit:
            advice = "ask with `every`, `some`, `&` and `|`, which do not fork"
            tally.give_up(f"it forks into more than {limit:,} instances of one structure, the limit; {advice}", True)
        if tally.is_stopped or tally.funnel.total() >= enough:
            return


def audit_structures(shipped: bytes, scope: Scope, prefixes: Sequence[Prefix], options: Options) -> Tally | RuleError:
    rule: Rule = pickle.loads(shipped)
    started, tally, meter = time.process_time(), Tally(), Meter()
    try:
        with term_scope():
            (_audit_folder if rule._pattern else _audit_lemma)(rule, scope, prefixes, tally, options)
    except RuleError as error:
        return RuleError(error.message, error.location or rule._location)
    tally.seconds, tally.work = time.process_time() - started, meter.work
    return tally


def _audit_folder(rule: Rule, scope: Scope, prefixes: Sequence[Prefix], tally: Tally, options: Options) -> None:
    finder, attempts, meter = ModelFinder(), Attempts(), Meter()

    def run(choices: Choices) -> None:
        if meter.work > scope.most_work:
            raise _OutOfWorkError
        path, match = instance(rule, scope, choices, finder)
        path.lines, path.reached = tally.lines, tally.reached
        path.notes |= tally.notes
        tally.notes = path.notes
        with deadline(options.timeout):
            judge = Judge(rule, scope, path, match, tally, attempts, options)
        tally.asks_for_producers |= path.asks_for_producers
        tally.depth = max(tally.depth, path.depth)
        judge.judge()

    with suppress(_OutOfWorkError):
        for prefix in itertools.takewhile(lambda _: not tally.is_stopped, prefixes):
            finder.forget()
            explore_instances(run, prefix, tally, MAX_INSTANCES, _SAMPLED_INSTANCES if scope.is_sample else math.inf)
            tally.structures += 1


def _audit_lemma(rule: Rule, scope: Scope, prefixes: Sequence[Prefix], tally: Tally, options: Options) -> None:
    finder, structures = ModelFinder(), set[Any]()

    def run(choices: Choices) -> None:
        path = Path(choices, finder, looks_past_guards=False)
        path.lines, path.reached = tally.lines, tally.reached
        pick = SymbolicPick(path, scope.bounds.rank)
        with deadline(options.timeout):
            symbolic = apply_lemma(rule, pick, path)
        structures.add(tuple(pick.structure))
        if symbolic.is_declined:
            return
        denial = logic.TRUE if symbolic.crash else logic.negate(symbolic.value._term)
        model = path.simplest([denial]) if path.find([denial]) is not None else None
        picks = pick.recorded(functools.partial(evaluate, model=path.model if model is None else model))
        replayed = apply_lemma(rule, RecordedPick(picks), Run())
        if replayed.crash:
            reason = f"{replayed.crash.location}: {replayed.crash.message}"
            tally.fail(Instance(verdict=Verdict.CRASHED, reason=reason, picks=picks))
        elif replayed.is_declined or bool(replayed.value) != (model is None):
            raise Undecided(f"{rule._location}: the lemma says one thing of symbols, and another of their values")
        elif model is None:
            tally.funnel[Verdict.PROVED] += 1
            tally.has_witness = True
        else:
            tally.fail(
                Instance(verdict=Verdict.REFUTED, reason="the premises hold and the claim does not", picks=picks)
            )

    explore_instances(run, prefixes[0], tally, MAX_STRUCTURES)
    tally.structures = len(structures)
