"""Decides whether one application of a folder may be made."""

from collections.abc import Hashable

from prover.dialects.canonical import canonical
from prover.folders.audit.reports import Instance
from prover.folders.checking import checked
from prover.folders.deadline import deadline
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options
from prover.rewriter.excerpt import Excerpt

_GRACE_SECONDS = 30.0


class Gate:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._verdicts: dict[Hashable, Instance] = {}

    def judge(self, excerpt: Excerpt, needs_sizes: bool) -> Instance:
        """The matched ops alone mostly do, and make an instance that many places share."""
        if not needs_sizes and (found := self._checked(excerpt, with_sizes=False)).verdict is Verdict.PROVED:
            return found
        return self._checked(excerpt, with_sizes=True)

    def _checked(self, excerpt: Excerpt, with_sizes: bool) -> Instance:
        before, after = excerpt.functions(with_sizes)
        key = (canonical(before.body), canonical(after.body))
        if key not in self._verdicts:
            with deadline(self._options.timeout + _GRACE_SECONDS):
                self._verdicts[key] = checked(before, after, self._options)
        return self._verdicts[key]
