"""For a repair: sorts the instances of a folder by what the candidate predicates say of them."""

import pickle
from collections.abc import Sequence
from functools import partial
from types import CodeType

from prover.algebra.terms import term_scope
from prover.folders.audit.judging import validity
from prover.folders.audit.models import ModelFinder
from prover.folders.audit.path import Path
from prover.folders.audit.proving import Attempt, Attempts, Claim
from prover.folders.audit.repair import Cells, predicates
from prover.folders.audit.reports import Prefix, Scope, Tally
from prover.folders.audit.tasks import MAX_INSTANCES, explore_instances, instance
from prover.folders.audit.work import Meter
from prover.folders.dsl.definitions import Rule
from prover.folders.match.application import GUARD_SCOPE, Match, apply_folder, invoke
from prover.ir.choices import Choices
from prover.refinement.prove.goals import is_about_indices
from prover.refinement.tasks import Options


def sort_instances(shipped: bytes, scope: Scope, prefixes: Sequence[Prefix], options: Options) -> Cells:
    """Whatever has no quick proof counts as unsound. The guard that comes of this is audited before it is shown."""
    rule: Rule = pickle.loads(shipped)
    questions = [compile(predicate.holds, "<repair>", "eval") for predicate in predicates(rule)]
    cells, finder, attempts = Cells(), ModelFinder(), Attempts()

    def run(choices: Choices) -> None:
        path, match = instance(rule, scope, choices, finder)
        application = apply_folder(rule, match, path)
        if application.is_declined:
            return
        is_valid = not application.crash and path.answer(validity(application.value))
        claim = Claim(path, application.value, attempts, options) if is_valid else None
        general = claim and claim.attempt(())
        cell = tuple(invoke(rule, partial(_truth, question, match), path).value for question in questions)
        if claim and general and (general.is_proved or _is_sound_here(claim, general, path)):
            cells.sound[cell] += 1
        else:
            cells.unsound.add(cell)

    meter = Meter()
    with term_scope():
        for prefix in prefixes:
            finder.forget()
            explore_instances(run, prefix, Tally(), MAX_INSTANCES)
    cells.work = meter.work
    return cells


def _truth(question: CodeType, match: Match) -> bool:
    return bool(eval(question, GUARD_SCOPE | match.bindings))


def _is_sound_here(claim: Claim, general: Attempt, path: Path) -> bool:
    """A proof for each cell is slow. Where the general one fails on sizes alone, it asks for such sizes."""
    if general.failure and all(map(is_about_indices, general.failure)):
        return path.find(general.failure) is None
    exact = (suspect for suspect in general.suspects if all(map(is_about_indices, suspect)))
    return all(path.find(suspect) is None for suspect in exact) and claim.attempt(path.answers).is_proved
