"""What a lemma picks its shapes from: symbols in an audit, recorded values in a replay."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.shapes import Dim, Shape
from prover.folders.dsl.symbols import Condition, Number, Run, Undecided, current_run, poly_of
from prover.folders.match.application import Application, invoke
from prover.ir.choices import groupings
from prover.ir.ops import Groups

if TYPE_CHECKING:
    from prover.folders.audit.path import Path

Picks = tuple[Mapping[str, Any], ...]


class Pick(ABC):
    """A lemma is about everything that these methods may return."""

    @abstractmethod
    def shape(self, rank: int | None = None) -> Shape:
        """The dims of any type: of this rank, or of any up to the audit's."""

    @abstractmethod
    def groups(self, rank: int) -> Groups:
        """Any reassociation of this many dims into one group or more; of no dims, into none."""

    @abstractmethod
    def sizes(self, shape: Shape) -> list[Number]:
        """Any runtime sizes that a tensor of this shape may have."""


class SymbolicPick(Pick):
    def __init__(self, path: "Path", max_rank: int) -> None:
        self._path, self._max_rank = path, max_rank
        # The ranks and groupings so far.
        self.structure: list[object] = []
        self._picked: list[tuple[str, Any]] = []

    def shape(self, rank: int | None = None) -> Shape:
        path = self._path
        rank = path.fork("rank", lambda: range(self._max_rank + 1)) if rank is None else rank
        self.structure.append(rank)
        shape = Shape(Dim(path.flag("static"), path.number("size")) for _ in range(rank))
        self._picked.append(("shape", shape))
        return shape

    def groups(self, rank: int) -> Groups:
        options = [groups for count in range(min(rank, 1), rank + 1) for groups in groupings(rank, count)]
        groups = self._path.fork("groups", lambda: options)
        self.structure.append(groups)
        self._picked.append(("groups", groups))
        return groups

    def sizes(self, shape: Shape) -> list[Number]:
        sizes = [Number(dim.join(Number(self._path.number("size")))._size) for dim in shape]
        self._picked.append(("sizes", sizes))
        return sizes

    def recorded(self, value_of: Callable[[Any], int]) -> Picks:
        def plain(kind: str, picked: Any) -> list[Any]:
            if kind == "shape":
                return [value_of(dim._size) if value_of(dim._static) else None for dim in picked]
            return [list(part) if kind == "groups" else value_of(part._poly) for part in picked]

        return tuple({kind: plain(kind, picked)} for kind, picked in self._picked)


class RecordedPick(Pick):
    def __init__(self, picks: Iterable[Mapping[str, Any]]) -> None:
        self._picks = iter(picks)

    def _next(self, kind: str, fits: Callable[[Any], object]) -> Any:
        picked = next(self._picks, {}).get(kind)
        if picked is None or not fits(picked):
            current_run().stop(Undecided("the lemma does not pick what was recorded"))
        return picked

    def shape(self, rank: int | None = None) -> Shape:
        return Shape(self._next("shape", lambda dims: rank in (None, len(dims))))

    def groups(self, rank: int) -> Groups:
        groups = self._next("groups", lambda groups: [dim for group in groups for dim in group] == list(range(rank)))
        return tuple(map(tuple, groups))

    def sizes(self, shape: Shape) -> list[Number]:
        return [Number(poly_of(size)) for size in self._next("sizes", shape.is_compatible)]


def apply_lemma(rule: Rule, pick: Pick, run: Run) -> Application:
    """Its value is the claim, as a `Condition`."""

    def call() -> Condition:
        claim = rule._function(pick)
        if not isinstance(claim, Condition | bool):
            raise TypeError(f"a lemma must return its claim, not a {type(claim).__name__}")
        return Condition._of(claim)

    return invoke(rule, call, run)
