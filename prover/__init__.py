"""Prove MLIR tensor rewrites for all sizes, or get a small counterexample.

These names and `prover.rules` are the whole public API. They are loaded on first use, so that importing the package
costs nothing.
"""

from importlib import import_module

# Importing `typing` would lengthen the time in which the command cannot yet take Ctrl-C.
TYPE_CHECKING = False

if TYPE_CHECKING:
    from prover.folders.api import assert_sound, audit
    from prover.folders.audit.reports import AuditResult, Instance
    from prover.refinement.api import check
    from prover.refinement.results import Argument, Counterexample, Result, Verdict
    from prover.rewriter.api import RewriteError, rewrite
    from prover.rewriter.results import RewriteResult, Step

__all__ = [
    "Argument",
    "AuditResult",
    "Counterexample",
    "Instance",
    "Result",
    "RewriteError",
    "RewriteResult",
    "Step",
    "Verdict",
    "assert_sound",
    "audit",
    "check",
    "rewrite",
]
_HOMES = {
    "rewriter.api": ("RewriteError", "rewrite"),
    "rewriter.results": ("RewriteResult", "Step"),
    "folders.api": ("assert_sound", "audit"),
    "folders.audit.reports": ("AuditResult", "Instance"),
    "refinement.api": ("check",),
    "refinement.results": ("Argument", "Counterexample", "Result", "Verdict"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"prover.{home}"), name)
    raise AttributeError(f"module 'prover' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
