"""Runs folders on one chunk until nothing changes. This is the part that runs in a worker process."""

import pickle
import time
from collections.abc import Sequence
from typing import Any

from prover.algebra.terms import term_scope
from prover.folders.audit.examples import readable
from prover.folders.audit.reports import Instance
from prover.folders.deadline import deadline
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import Run, Undecided
from prover.folders.match.application import Match, apply_folder
from prover.folders.match.matching import OP_NAMES, matches
from prover.ir.ops import UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.mlir.parser import place
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.rewriter.editor import Editor, inner_ops
from prover.rewriter.excerpt import Excerpt
from prover.rewriter.gate import Gate
from prover.rewriter.modules import read_module, write_module
from prover.rewriter.results import RewriteResult, Step
from prover.rewriter.view import View, defining_op

_BUDGET_BASE, _BUDGET_PER_OP = 100, 10


def rewrite_chunk(
    number: int, chunk: Chunk, shipped: Sequence[bytes], options: Options, budget: int | None
) -> RewriteResult | ReadError | RuleError:
    try:
        return _Driver(number, chunk, list(map(pickle.loads, shipped)), options).run(budget)
    except UnsupportedError as error:
        return ReadError(error.what, error.location)
    except (ReadError, RuleError) as error:
        return error


class _Driver:
    def __init__(self, number: int, chunk: Chunk, rules: Sequence[Rule], options: Options) -> None:
        self._number, self._chunk, self._timeout = number, chunk, options.timeout
        self._module, self._written = read_module(chunk)
        self._rules: dict[str, list[Rule]] = {}
        for rule in rules:
            for name in dict.fromkeys(OP_NAMES[kind] for kind in (rule._pattern.root_kinds if rule._pattern else ())):
                self._rules.setdefault(name, []).append(rule)
        self._gate, self._editor = Gate(options), Editor(self._module, self._rules, self._view)
        self._steps: list[Step] = []
        self._declined: set[tuple[str, str, Verdict, str]] = set()
        self._left, self._is_cut_short = 0, False

    def _view(self) -> View:
        return View(self._chunk, self._written)

    def run(self, budget: int | None) -> RewriteResult:
        op_count = sum(1 for _ in inner_ops(self._module.operation))
        self._left = _BUDGET_BASE + _BUDGET_PER_OP * op_count if budget is None else budget
        left_before = None
        while left_before != self._left and not self._is_cut_short:
            left_before = self._left
            for value in self._editor.sweep():
                with term_scope():
                    self._visit(value)
                if self._is_cut_short:
                    break
            self._editor.share_twins()
        return RewriteResult(
            text=write_module(self._module, self._chunk),
            steps=tuple(self._steps),
            stop_reason="budget" if self._is_cut_short else "fixed point",
        )

    def _visit(self, handle: Any) -> None:
        view, op = self._view(), defining_op(handle)
        try:
            root = view.value(handle)
        except UnsupportedError:
            return
        location = place(self._chunk, op.location)
        for rule in self._rules[op.name]:
            assert rule._pattern
            for match in matches(rule._pattern, root, view):
                started = time.perf_counter()
                if (found := self._try(rule, match, view)) is not None:
                    self._record(rule, location, found, time.perf_counter() - started)
                if self._is_cut_short or (found and found.verdict is Verdict.PROVED):
                    return

    def _try(self, rule: Rule, match: Match, view: View) -> Instance | None:
        """None if the folder proposes nothing. If the verdict is `proved`, the module has changed."""
        try:
            with deadline(self._timeout):
                application = apply_folder(rule, match, Run())
            if application.is_declined:
                return None
            if crash := application.crash:
                before = readable(Excerpt.matched_by(view, match.root).functions(with_sizes=False)[0])
                return Instance(verdict=Verdict.CRASHED, reason=f"{crash.location}: {crash.message}", before=before)
            excerpt = Excerpt.matched_by(view, match.root).replaced_by(application.value)
            found = self._gate.judge(excerpt, rule._is_proof_guarded)
        except Undecided as error:
            return Instance(verdict=Verdict.UNKNOWN, reason=str(error))
        except RuleError as error:
            raise RuleError(error.message, error.location or rule._location) from None
        if found.verdict is not Verdict.PROVED:
            return found
        if not self._left:
            self._is_cut_short = True
            return None
        if refusal := self._editor.replace(excerpt):
            return Instance(verdict=Verdict.INVALID, reason=f"the replacement does not verify here: {refusal}")
        self._left -= 1
        return found

    def _record(self, rule: Rule, location: str, found: Instance, seconds: float) -> None:
        is_applied = found.verdict is Verdict.PROVED
        # Each sweep meets the same declined rewrites again.
        key = (rule.name, location, found.verdict, found.reason)
        if is_applied or key not in self._declined:
            self._declined.add(key)
            step = Step(
                chunk=self._number,
                location=location,
                folder=rule.name,
                verdict=found.verdict,
                reason=found.reason,
                seconds=seconds,
                instance=None if is_applied else found,
                assumes=found._assumes,
            )
            self._steps.append(step)
