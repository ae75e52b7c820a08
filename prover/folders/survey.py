"""For a repair: sorts the instances of a folder by what the candidate predicates say of them."""

import pickle
from collections.abc import Sequence

from prover.algebra.terms import term_scope
from prover.folders.application import GUARD_SCOPE, apply_folder, invoke
from prover.folders.choices import Choices
from prover.folders.definitions import Rule
from prover.folders.judging import validity
from prover.folders.models import ModelFinder
from prover.folders.proving import Attempts, Claim
from prover.folders.repair import Cells, predicates
from prover.folders.reports import Tally
from prover.folders.tasks import MAX_INSTANCES, Prefix, explore_instances, instance


def survey(shipped: bytes, prefixes: Sequence[Prefix], timeout: float) -> Cells:
    """Whatever has no quick proof counts as unsound. The guard that comes of this is audited before it is shown."""
    rule: Rule = pickle.loads(shipped)
    questions = [compile(predicate.holds, "<repair>", "eval") for predicate in predicates(rule)]
    cells, finder, attempts = Cells(), ModelFinder(), Attempts()

    def run(choices: Choices) -> None:
        path, match = instance(rule, choices, finder)
        application = apply_folder(rule, match, path)
        if application.is_declined:
            return
        is_valid = not application.crash and path.answer(validity(match.root, application.value))
        claim = Claim(path, match.root, application.value, attempts, timeout) if is_valid else None
        is_sound = claim is not None and claim.quick_attempt().is_proved
        scope = GUARD_SCOPE | match.bindings
        cell = []
        for question in questions:
            cell.append(invoke(rule, lambda code=question: bool(eval(code, scope)), path).value)  # type: ignore[misc]
        if claim and (is_sound or claim.attempt(path.answers).is_proved):
            cells.sound[tuple(cell)] += 1
        else:
            cells.unsound.add(tuple(cell))

    with term_scope():
        for prefix in prefixes:
            finder.forget()
            explore_instances(run, prefix, Tally(), MAX_INSTANCES)
    return cells
