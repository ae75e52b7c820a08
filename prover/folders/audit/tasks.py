"""The parts of an audit that run in worker processes."""

import functools
import itertools
import pickle
import time
from collections.abc import Callable, Sequence
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import LimitError, term_scope
from prover.folders.audit.generation import Generator
from prover.folders.audit.judging import Judge
from prover.folders.audit.lemmas import RecordedPick, SymbolicPick, apply_lemma
from prover.folders.audit.models import ModelFinder, evaluate
from prover.folders.audit.path import Path
from prover.folders.audit.proving import Attempts
from prover.folders.audit.reports import MAX_STRUCTURES, Instance, Tally
from prover.folders.deadline import deadline
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import Run, Runaway, Undecided
from prover.folders.match.application import Match
from prover.ir.choices import Choices, explore
from prover.ir.ops import UnsupportedError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options

MAX_INSTANCES = 1_000
Prefix = tuple[int, ...]


def plan(shipped: bytes) -> list[Prefix] | None:
    """The choices that lead to each structure, small ones first. None if there are too many."""
    rule: Rule = pickle.loads(shipped)
    if rule._pattern is None:
        return [()]
    pattern, finder = rule._pattern, ModelFinder()

    def structure(choices: Choices) -> Prefix:
        Generator(Path(choices, finder), rule._max_rank, rule._max_inputs).match(pattern)
        return choices.taken

    with term_scope():
        found = list(itertools.islice(explore(structure), MAX_STRUCTURES + 1))
    return found if len(found) <= MAX_STRUCTURES else None


def instance(rule: Rule, choices: Choices, finder: ModelFinder) -> tuple[Path, Match]:
    assert rule._pattern
    path = Path(choices, finder)
    generator = Generator(path, rule._max_rank, rule._max_inputs)
    match = generator.match(rule._pattern)
    path.assume(generator.conditions())
    return path, match


def explore_instances(run: Callable[[Choices], None], prefix: Prefix, tally: Tally, limit: int) -> None:
    def guarded(choices: Choices) -> None:
        try:
            run(choices)
        except (Undecided, LimitError) as error:
            tally.give_up(str(error), is_final=isinstance(error, Runaway))
        except UnsupportedError as error:
            tally.fail(Instance(verdict=Verdict.UNSUPPORTED, reason=error.what))

    for count, _ in enumerate(explore(guarded, prefix), 1):
        tally.instances += 1
        if count > limit:
            advice = "ask with `every`, `some`, `&` and `|`, which do not fork"
            tally.give_up(f"it forks into more than {limit:,} instances of one structure, the limit; {advice}", True)
        if tally.is_stopped:
            return


def audit_structures(shipped: bytes, prefixes: Sequence[Prefix], options: Options) -> Tally | RuleError:
    rule: Rule = pickle.loads(shipped)
    started, tally, finder = time.process_time(), Tally(), ModelFinder()
    try:
        with term_scope():
            (_audit_folder if rule._pattern else _audit_lemma)(rule, prefixes, finder, tally, options)
    except RuleError as error:
        return RuleError(error.message, error.location or rule._location)
    tally.seconds = time.process_time() - started
    return tally


def _audit_folder(rule: Rule, prefixes: Sequence[Prefix], finder: ModelFinder, tally: Tally, options: Options) -> None:
    attempts: Attempts = {}

    def run(choices: Choices) -> None:
        path, match = instance(rule, choices, finder)
        with deadline(options.timeout):
            judge = Judge(rule, path, match, tally, attempts, options)
        judge.judge()

    for prefix in itertools.takewhile(lambda _: not tally.is_stopped, prefixes):
        tally.structures += 1
        finder.forget()
        explore_instances(run, prefix, tally, MAX_INSTANCES)


def _audit_lemma(rule: Rule, prefixes: Sequence[Prefix], finder: ModelFinder, tally: Tally, options: Options) -> None:
    structures: set[Any] = set()

    def run(choices: Choices) -> None:
        path = Path(choices, finder, looks_past_guards=False)
        pick = SymbolicPick(path, rule._max_rank)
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
