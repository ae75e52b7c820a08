"""Runs folders on one chunk until nothing changes. This is the part that runs in a worker process."""

import itertools
import pickle
import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

from prover.algebra.terms import term_scope
from prover.folders.audit.reports import Instance
from prover.folders.checking import readable
from prover.folders.deadline import deadline
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import Run, Undecided
from prover.folders.match.application import Match, apply_folder
from prover.folders.match.matching import matches
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.located_modules import read_module, write_module
from prover.mlir.parser import place
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.rewriter.editor import Editor
from prover.rewriter.excerpt import Excerpt
from prover.rewriter.gate import Gate
from prover.rewriter.program import Program, Slot
from prover.rewriter.results import RewriteResult, Step

_BUDGET_BASE, _BUDGET_PER_OP = 100, 10


def rewrite_chunk(
    number: int, chunk: Chunk, shipped: Sequence[bytes], options: Options, budget: int | None
) -> RewriteResult | ReadError | RuleError:
    try:
        return _Rewriting(number, chunk, list(map(pickle.loads, shipped)), options).result(budget)
    except UnsupportedError as error:
        return ReadError(error.what, error.location)
    except (ReadError, RuleError) as error:
        return error


class _Rewriting:
    """A few verifiers mind where an index comes from, which no excerpt shows.

    So the whole output is verified. If MLIR refuses it, bisection finds the application to blame, and the work is done
    again without that. Proofs are cached, so a further pass costs little.
    """

    def __init__(self, number: int, chunk: Chunk, rules: Sequence[Rule], options: Options) -> None:
        self.number, self.chunk, self.timeout = number, chunk, options.timeout
        self.module, self.gate = read_module(chunk), Gate(options)
        self.rules: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in dict.fromkeys(root.op for root in (rule._pattern.roots if rule._pattern else ())):
                self.rules.setdefault(name, []).append(rule)
        # By folder and location, why MLIR refuses its result there.
        self.refusals: dict[tuple[str, str], str] = {}

    def result(self, budget: int | None) -> RewriteResult:
        while isinstance(text := self._written(whole := _Pass(self, budget)), ReadError):
            count = bisect_left(
                range(len(whole.applied)),
                True,
                key=lambda count: isinstance(self._written(_Pass(self, count)), ReadError),
            )
            if not count:
                raise ReadError(f"the rewritten program does not verify, which is a bug of ours: {text.message}")
            self.refusals[whole.applied[count - 1]] = text.message
        return RewriteResult(
            text=text, steps=tuple(whole.steps), stop_reason="budget" if whole.is_cut_short else "fixed point"
        )

    def _written(self, done: "_Pass") -> str | ReadError:
        try:
            return write_module(replace(self.module, op=done.program.root.op), self.chunk)
        except ReadError as error:
            return error
        except UnsupportedError as error:
            return ReadError(error.what)


class _Pass:
    """Rewrites the module until nothing changes, or the budget ends."""

    def __init__(self, rewriting: _Rewriting, budget: int | None) -> None:
        self._rewriting, self.program = rewriting, Program(rewriting.module.op)
        self._editor = Editor(self.program, rewriting.rules)
        self.steps: list[Step] = []
        self.applied: list[tuple[str, str]] = []
        self._declined: set[tuple[str, str, Verdict, str]] = set()
        op_count = sum(1 for _ in self.program.root.walk())
        self._budget = _BUDGET_BASE + _BUDGET_PER_OP * op_count if budget is None else budget
        self.is_cut_short, changes = False, True
        while changes and not self.is_cut_short:
            count = len(self.applied)
            for slot in itertools.takewhile(lambda _: not self.is_cut_short, self._editor.sweep()):
                with term_scope():
                    self._visit(slot)
            changes = len(self.applied) > count
            self._editor.share_twins()

    def _visit(self, slot: Slot) -> None:
        for rule in self._rewriting.rules[slot.name]:
            assert rule._pattern
            for match in matches(rule._pattern, slot.results[0], self.program):
                started = time.perf_counter()
                if (found := self._try(rule, match, slot)) is not None:
                    self._record(
                        rule, place(self._rewriting.chunk, slot.location), found, time.perf_counter() - started
                    )
                if self.is_cut_short or slot.is_erased:
                    return

    def _try(self, rule: Rule, match: Match, slot: Slot) -> Instance | None:
        """None if the folder proposes nothing. If the verdict is `proved`, the module has changed."""
        try:
            with deadline(self._rewriting.timeout):
                application = apply_folder(rule, match, Run())
            if application.is_declined:
                return None
            excerpt = Excerpt.matched_by(self.program, match)
            if crash := application.crash:
                before = readable(excerpt.functions(with_sizes=False)[0])
                return Instance(verdict=Verdict.CRASHED, reason=f"{crash.location}: {crash.message}", before=before)
            excerpt = excerpt.replaced_by(application.value)
            found = self._rewriting.gate.judge(excerpt, rule._is_proof_guarded)
        except Undecided as error:
            return Instance(verdict=Verdict.UNKNOWN, reason=str(error))
        except RuleError as error:
            raise RuleError(error.message, error.location or rule._location) from None
        if found.verdict is not Verdict.PROVED:
            return found
        if refusal := self._rewriting.refusals.get((rule.name, slot.location)):
            return Instance(verdict=Verdict.INVALID, reason=f"the replacement does not verify here: {refusal}")
        if len(self.applied) == self._budget:
            self.is_cut_short = True
            return None
        self._editor.replace(excerpt)
        self.applied.append((rule.name, slot.location))
        return found

    def _record(self, rule: Rule, location: str, found: Instance, seconds: float) -> None:
        is_applied = found.verdict is Verdict.PROVED
        # Each sweep meets the same declined rewrites again.
        key = (rule.name, location, found.verdict, found.reason)
        if is_applied or key not in self._declined:
            self._declined.add(key)
            step = Step(
                chunk=self._rewriting.number,
                location=location,
                folder=rule.name,
                verdict=found.verdict,
                reason=found.reason,
                seconds=seconds,
                instance=None if is_applied else found,
                assumes=found._assumes,
            )
            self.steps.append(step)
