"""Chooses the guard that repairs a folder, from predicates that a compiler can see."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import Pattern
from prover.folders.dsl.signatures import described, signature_of
from prover.ir.types import ScalarType

_MAX_CLAUSES = 4
_MAX_STEPS = 200_000

# The truth of each predicate.
Cell = tuple[bool, ...]


@dataclass(frozen=True)
class Predicate:
    holds: str
    fails: str

    def text(self, truth: bool) -> str:
        return self.holds if truth else self.fails


@dataclass
class Cells:
    """The instances that the folder's own guard passes, by what the predicates say of them."""

    sound: Counter[Cell] = field(default_factory=Counter)
    unsound: set[Cell] = field(default_factory=set)
    work: int = 0

    def add(self, other: "Cells") -> None:
        self.sound += other.sound
        self.unsound |= other.unsound
        self.work += other.work


def predicates(rule: Rule) -> list[Predicate]:
    """Over the folder's parameters and their sources."""
    assert rule._pattern
    reached: dict[int, tuple[str, Pattern]] = {}
    for part in rule._pattern.walk():
        if part.name in rule._parameters:
            reached[id(part)] = (part.name, part)
    for name, part in list(reached.values()):
        if "source" in part.operands and len(part.operands) == 1:
            (source,) = part.operands["source"].patterns
            reached.setdefault(id(source), (f"{name}.source", source))
    tensors = [(name, part) for name, part in reached.values() if all(map(_may_be_shaped, part.roots))]
    reshapes = [name for name, part in tensors if all("groups" in _fields(root) for root in part.roots)]
    found = [_comparison(f"{a}.groups", f"{b}.groups") for a, b in itertools.combinations(reshapes, 2)]
    found += [_comparison(f"{a}.type", f"{b}.type") for (a, _), (b, _) in itertools.combinations(tensors, 2)]
    return [*found, *(predicate for name, part in tensors for predicate in _about(name, part))]


def _fields(part: Pattern) -> Collection[str]:
    return described(part.op).parts if part.op else ()


def _may_be_shaped(part: Pattern) -> bool:
    signature = signature_of(part.op) if part.op else None
    return signature is None or not isinstance(signature.results[0], ScalarType)


def _comparison(left: str, right: str) -> Predicate:
    return Predicate(f"{left} == {right}", f"{left} != {right}")


def _condition(text: str) -> Predicate:
    return Predicate(text, f"not {text}")


def _about(name: str, part: Pattern) -> Iterator[Predicate]:
    yield _condition(f"{name}.shape.is_static")
    yield _comparison(f"{name}.rank", "0")
    yield _condition(f"{name}.shape.has(0)")
    yield _condition(f"{name}.shape.has(1)")
    if "groups" in (fields := _fields(part)):
        group = f"{name}.shape[g]" if "sizes" in fields else f"{name}.source.shape[g]"
        yield _condition(f"every({group}.dynamic_count <= 1 for g in {name}.groups)")
        yield _condition(f"every({group}.is_static | ~{group}.has(0) for g in {name}.groups)")
    elif "offsets" in fields:
        yield _condition(f"every(stride == 1 for stride in {name}.strides)")
        yield _condition(f"every(offset == 0 for offset in {name}.offsets)")
        yield _comparison(f"len({name}.dropped)", "0")
    elif "body" in fields:
        yield from (_condition(f"{name}.body.{trait}") for trait in ("is_speculatable", "uses_index", "reads_output"))


@dataclass(frozen=True)
class _Clause:
    """A disjunction. Its masks have a bit for each sound instance, and each unsound cell, that it lets through."""

    # Each is the position of a predicate, and the truth that it must have.
    literals: tuple[tuple[int, bool], ...]
    sound: int
    unsound: int


def best_guard(rule: Rule, cells: Cells) -> str | None:
    """The conjunction that lets no unsound cell through and the most sound instances; of those, the shortest."""
    candidates = predicates(rule)
    clauses = _clauses(len(candidates), cells)
    best: tuple[int, int, tuple[_Clause, ...]] = (0, 0, ())
    steps = itertools.count()

    def search(chosen: tuple[_Clause, ...], sound: int, unsound: int) -> None:
        nonlocal best
        score = (sound.bit_count(), -sum(len(clause.literals) for clause in chosen))
        if score <= best[:2] or next(steps) > _MAX_STEPS:
            return
        if not unsound:
            best = (*score, chosen)
        elif len(chosen) < _MAX_CLAUSES:
            options = [clause for clause in clauses if not clause.unsound & unsound & -unsound]
            for clause in sorted(options, key=lambda clause: -(clause.sound & sound).bit_count()):
                search((*chosen, clause), sound & clause.sound, unsound & clause.unsound)

    search((), (1 << cells.sound.total()) - 1, (1 << len(cells.unsound)) - 1)
    lines = (f"require({text})" for text in _simplified(best[2], candidates, cells)) if best[2] else ()
    return "\n".join(sorted(lines, key=lambda line: (len(line), line))) or None


def _simplified(clauses: Sequence[_Clause], candidates: list[Predicate], cells: Cells) -> list[str]:
    """The conjuncts of the shortest guard that says the same of each cell, and anything of other cases."""
    # It takes half a second to import.
    import sympy

    used = sorted({position for clause in clauses for position, _ in clause.literals})
    symbols = [sympy.Symbol(str(position)) for position in used]
    passes = {
        tuple(int(cell[at]) for at in used): all(any(cell[at] == truth for at, truth in c.literals) for c in clauses)
        for cell in (*cells.sound, *cells.unsound)
    }
    passing = [list(case) for case, does in passes.items() if does]
    unseen = [list(case) for case in itertools.product((0, 1), repeat=len(used)) if case not in passes]
    forms = (form(symbols, passing, unseen) for form in (sympy.POSform, sympy.SOPform))
    guard = min(forms, key=lambda form: form.count(sympy.Symbol))

    def text(part: Any) -> str:
        if isinstance(part, sympy.And | sympy.Or):
            inner = sorted(
                f"({text(arg)})" if isinstance(arg, sympy.And | sympy.Or) else text(arg) for arg in part.args
            )
            return (" and " if isinstance(part, sympy.And) else " or ").join(inner)
        (symbol,) = part.free_symbols
        return candidates[int(symbol.name)].text(part == symbol)

    return [text(part) for part in sympy.And.make_args(guard) if part.free_symbols]


def _clauses(count: int, cells: Cells) -> list[_Clause]:
    def mask(members: list[Cell], position: int, truth: bool) -> int:
        return sum(1 << bit for bit, cell in enumerate(members) if cell[position] == truth)

    sound, unsound = sorted(cells.sound.elements()), sorted(cells.unsound)
    literals = [
        _Clause(((position, truth),), mask(sound, position, truth), mask(unsound, position, truth))
        for position in range(count)
        for truth in (True, False)
    ]
    pairs = (
        _Clause(a.literals + b.literals, a.sound | b.sound, a.unsound | b.unsound)
        for a, b in itertools.combinations(literals, 2)
    )
    distinct: dict[tuple[int, int], _Clause] = {}
    for clause in (*literals, *pairs):
        distinct.setdefault((clause.sound, clause.unsound), clause)
    return list(distinct.values())
