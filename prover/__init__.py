"""Prove MLIR tensor rewrites for all sizes, or get a small counterexample.

These names are the whole public API. They are loaded on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prover.refinement.api import check
    from prover.refinement.results import Argument, Counterexample, Result, Verdict

__all__ = ["Argument", "Counterexample", "Result", "Verdict", "check"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'prover' has no attribute {name!r}")
    return getattr(import_module(f"prover.refinement.{'api' if name == 'check' else 'results'}"), name)


def __dir__() -> list[str]:
    return __all__
