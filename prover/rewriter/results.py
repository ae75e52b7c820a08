"""What the rewrite engine is asked, and what it reports. Importing this loads neither MLIR nor z3."""

from dataclasses import dataclass
from typing import Any, Literal

from prover.folders.audit.reports import Instance
from prover.ir.assumptions import names
from prover.refinement.results import Verdict


@dataclass(frozen=True, kw_only=True)
class Step:
    """One rewrite that a folder proposed. It was applied if and only if the verdict is `proved`."""

    chunk: int
    location: str
    folder: str
    verdict: Verdict
    reason: str
    seconds: float
    # If it was declined: the matched ops as a function, and what fails.
    instance: Instance | None = None
    # If it was applied: the sorted names of the assumptions that its proof rests on.
    assumes: tuple[str, ...] = ()

    @property
    def applied(self) -> bool:
        return self.verdict is Verdict.PROVED

    def to_json(self) -> dict[str, Any]:
        """The object that `opt --json` prints."""
        return {
            "chunk": self.chunk,
            "location": self.location,
            "folder": self.folder,
            "applied": self.applied,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "assumes": list(self.assumes),
            "seconds": round(self.seconds, 4),
            "counterexample": self.instance.to_json() if self.instance and self.instance._is_fault else None,
        }


@dataclass(frozen=True, kw_only=True)
class RewriteResult:
    text: str
    steps: tuple[Step, ...]
    stop_reason: Literal["fixed point", "budget"]

    @property
    def assumes(self) -> tuple[str, ...]:
        """The sorted names of the assumptions under which `text` refines the input."""
        return names(name for step in self.steps for name in step.assumes)
