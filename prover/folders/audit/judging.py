"""Gives each instance of a folder its verdict."""

from collections.abc import Iterator, Sequence

from prover.algebra.terms import LimitError, Term
from prover.folders.audit.examples import Example
from prover.folders.audit.models import Model
from prover.folders.audit.path import Path
from prover.folders.audit.proving import Attempt, Attempts, Claim
from prover.folders.audit.reports import Instance, Program, Scope, Tally
from prover.folders.checking import checked, has_quick_proof, readable, verifies
from prover.folders.dsl.bodies import Call
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.nodes import new_ops_verify, walk
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.signatures import described
from prover.folders.dsl.symbols import Undecided, every
from prover.folders.match.application import Application, Match, Replacement, apply_folder
from prover.ir.ops import UnsupportedError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options

_MAX_SUSPECTS = 4
_UNFAITHFUL = (
    "the folder does one thing on symbols and another on a program of that instance; "
    "it must keep no state, and learn about values only through their documented attributes"
)


def validity(replacement: Replacement) -> Term:
    """Under which the rewritten program verifies."""
    given = [(old, new) for old, new in replacement if new is not None]
    return every([new_ops_verify(*(new for _, new in given)), *(old.type == new.type for old, new in given)])._term


class Judge:
    """Of one instance. It raises `Undecided` where there is no verdict."""

    def __init__(
        self, rule: Rule, scope: Scope, path: Path, match: Match, tally: Tally, attempts: Attempts, options: Options
    ) -> None:
        self._rule, self._scope, self._path, self._match = rule, scope, path, match
        self._tally, self._attempts, self._options = tally, attempts, options
        self._application = apply_folder(rule, match, path)

    def judge(self) -> None:
        application, path = self._application, self._path
        if application.is_declined:
            self._look_for_missed_fold()
        elif application.crash:
            self._crashed(application)
        elif not path.answer(validity(application.value)) or self._misuses_types():
            self._invalid()
        else:
            self._decide(Claim(path, application.value, self._attempts, self._options))
        if self._scope.keeps_programs:
            self._keep_programs()

    def _misuses_types(self) -> bool:
        """Size rules do not say which element types an op computes on, so MLIR is asked."""
        parts = walk(*(new for _, new in self._application.value if new is not None), only_new=True)
        new_ops = (part for part in parts if isinstance(part, Operation) and part._is_new)
        computes = any(described(operation.name).is_folded for operation in new_ops)
        return computes and not verifies(self._example(self._path.model).after)

    def _keep_programs(self) -> None:
        fires = not (self._application.is_declined or self._application.crash)
        for example in map(self._example, self._models()):
            before = readable(example.before)
            self._tally.programs[before] = Program(before, readable(example.after) if fires else None)

    def _example(self, model: Model, variant: int = 0) -> Example:
        return Example(self._path, self._match, self._application.value, model, variant)

    def _faithful_example(self, model: Model, variant: int = 0) -> Example:
        example = self._example(model, variant)
        if not example.behaves_as(self._rule, self._application):
            raise Undecided(f"{self._rule._location}: {_UNFAITHFUL}")
        return example

    def _models(self, conditions: Sequence[Term] = ()) -> Iterator[Model]:
        """The most readable one first."""
        for static in (False, True):
            if (model := self._path.simplest(conditions, static)) is None:
                return
            yield model

    def _crashed(self, application: Application) -> None:
        assert application.crash
        example = self._faithful_example(next(self._models()))
        reason = f"{application.crash.location}: {application.crash.message}"
        self._tally.fail(Instance(verdict=Verdict.CRASHED, reason=reason, before=readable(example.before)))

    def _invalid(self) -> None:
        for model in self._models():
            example = self._faithful_example(model)
            if (found := checked(example.before, example.after, self._options)).verdict is Verdict.INVALID:
                return self._tally.fail(found)
        raise Undecided(f"the replacement may not verify, though MLIR accepts this example: {found.after}")

    def _decide(self, claim: Claim) -> None:
        attempt = claim.quick_attempt()
        if not attempt.is_proved:
            if self._is_refuted(claim, attempt):
                return
            attempt = claim.attempt(self._path.conditions)
            # One undecided instance settles that the folder is not proved, and each may take the whole time limit.
            if not attempt.is_proved and self._scope.is_required and not self._tally.funnel[Verdict.UNKNOWN]:
                attempt = claim.attempt(self._path.conditions, depth="thorough")
            if not attempt.is_proved:
                if not self._is_refuted(claim, attempt):
                    self._undecided(attempt)
                return
        self._confirm(attempt)

    def _undecided(self, attempt: Attempt) -> None:
        example = self._example(next(self._models()))
        reason = f"neither proved nor refuted that {attempt.open_claim}; a stricter guard may leave out the hard case"
        before, after = readable(example.before), readable(example.after)
        self._tally.fail(Instance(verdict=Verdict.UNKNOWN, reason=reason, before=before, after=after))

    def _confirm(self, attempt: Attempt) -> None:
        """The proof is of what the folder did on symbols, and by our own rules for verifying."""
        try:
            model = (
                self._path.find(attempt.defined) if self._tally.has_witness else self._path.simplest(attempt.defined)
            )
        except Undecided:
            model = self._path.model
        example = self._faithful_example(self._path.model if model is None else model)
        if not self._tally.has_witness or attempt.may_wrap or not verifies(example.after):
            found = checked(example.before, example.after, self._options)
            if found.verdict in (Verdict.REFUTED, Verdict.INVALID):
                return self._tally.fail(found)
            self._tally.has_witness |= found.verdict is Verdict.PROVED
        self._tally.assumptions |= attempt.assumptions
        self._tally.funnel[Verdict.VACUOUS if model is None else Verdict.PROVED] += 1
        return None

    def _is_refuted(self, claim: Claim, attempt: Attempt) -> bool:
        found = self._refutation(attempt)
        if found and found.counterexample and found.counterexample.needs_empty is not False:
            nonempty = claim.quick_attempt(nonempty=True)
            if not nonempty.is_proved and not claim.attempt(self._path.conditions, nonempty=True).is_proved:
                self._tally.fails_only_when_empty = False
                found = min(found, self._refutation(nonempty) or found, key=lambda instance: instance._size)
        if found:
            self._tally.fail(found)
        return found is not None

    def _refutation(self, attempt: Attempt) -> Instance | None:
        """`check` replays it, on a program that MLIR has read."""
        operand_count = max(
            (len(part.arguments) for part in walk(self._match.root) if isinstance(part, Call)), default=1
        )
        for conditions in attempt.suspects[:_MAX_SUSPECTS]:
            tried = set()
            for model in self._suspected_models(conditions):
                for variant in range(max(operand_count, 1)):
                    example = self._faithful_example(model, variant)
                    if (text := readable(example.before)) not in tried:
                        tried.add(text)
                        found = checked(example.before, example.after, self._options)
                        if found.verdict in (Verdict.REFUTED, Verdict.INVALID):
                            return found
        return None

    def _suspected_models(self, conditions: Sequence[Term]) -> Iterator[Model]:
        try:
            yield from self._models(conditions)
        except Undecided:
            yield from self._models()

    def _look_for_missed_fold(self) -> None:
        """It tries the most dynamic program of the instance, and the most static."""
        replacement = self._application.value
        self._faithful_example(self._path.model)
        if replacement is None:
            return None
        try:
            for model in self._models([validity(replacement)]):
                example = self._example(model)
                if verifies(example.after) and has_quick_proof(example.before, example.after, self._options):
                    self._tally.missed += 1
                    before, after = readable(example.before), readable(example.after)
                    reason = "the guard says no, and the replacement is sound"
                    return self._tally.keep(Instance(verdict=Verdict.PROVED, reason=reason, before=before, after=after))
        except (Undecided, LimitError, UnsupportedError):
            # The folder is no less sound for it.
            return None
