"""The module that a pass log is about, as it stands after each dump."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from prover.ir.printed import Holder, Printed, own_name, symbols_in
from prover.ir.source import Chunk

# Where a piece stands: its first line in the last whole module, and a count for those that were added since.
_Key = tuple[int, int]


@dataclass(frozen=True)
class Module:
    printed: Printed
    # The `file:line` of each line.
    origins: list[str]

    @staticmethod
    def of(chunk: Chunk) -> "Module":
        printed = Printed.of(str(chunk.content))
        return Module(printed, [f"{chunk.file}:{chunk.first_line + at}" for at in range(len(printed.lines))])

    def replacing(self, lines: range, part: "Module") -> "Module":
        old, top = self.printed.lines, part.printed.holders[-1].lines
        margin = " " * (len(old[lines.start]) - len(old[lines.start].lstrip()) if lines else 2)
        new = [margin + line for line in part.printed.lines[top.start : top.stop]]
        return Module(
            Printed.of("\n".join([*old[: lines.start], *new, *old[lines.stop :]])),
            [*self.origins[: lines.start], *part.origins[top.start : top.stop], *self.origins[lines.stop :]],
        )

    def place(self, function: str) -> str:
        return f"{self.origins[self.printed.spans[function].start]}:1"

    def chunk(self, file: str, functions: list[str], blobs: str) -> Chunk:
        kept = self.printed.lines_keeping(*functions)
        return Chunk(file, self.printed.text_of(kept) + blobs, origins=tuple(self.origins[at] for at in kept))


class Pieces:
    """A module that is cut at its functions, so that a dump of one function costs nothing for the unrelated ones."""

    def __init__(self, whole: Module) -> None:
        self._whole: Module | None = whole
        self._pieces: dict[_Key, tuple[list[str], list[str]]] = {}
        self._functions: dict[str, dict[_Key, Holder]] = defaultdict(dict)
        # By symbol. They only grow, so they may relate more functions than need be.
        self._named: dict[str, set[str]] = defaultdict(set)
        self._named_by: dict[str, set[str]] = defaultdict(set)
        *inner, outermost = whole.printed.holders
        self._end = outermost.lines.stop - 1
        functions = [holder for holder in inner if holder.is_function]
        taken = {line for holder in functions for line in holder.lines}
        self._surroundings = [(line, 0) for line in range(len(whole.origins)) if line not in taken]
        for line, _ in self._surroundings:
            self._pieces[line, 0] = [whole.printed.lines[line]], [whole.origins[line]]
        for holder in functions:
            self._store((holder.lines.start, 0), holder, whole, holder.lines)

    def whole(self) -> Module:
        self._whole = self._whole or self.keeping(self._functions)
        return self._whole

    def keeping(self, symbols: Iterable[str]) -> Module:
        """Without the functions of other names."""
        functions = (key for symbol in symbols for key in self._functions.get(symbol, ()))
        pieces = [self._pieces[key] for key in sorted([*self._surroundings, *functions])]
        text = "\n".join(line for lines, _ in pieces for line in lines)
        return Module(Printed.of(text), [origin for _, origins in pieces for origin in origins])

    def around(self, symbol: str, new_text: str) -> Module:
        """With the functions that a change to this one bears on, and those that they name."""
        callers = _reached({symbol}, self._named_by)
        return self.keeping(_reached(callers | symbols_in(new_text), self._named))

    def put(self, function: Holder, source: Module, lines: range) -> None:
        """In the place of its one namesake, or else at the end."""
        namesakes = self._functions[own_name(function.name)].items()
        place = next((key for key, one in namesakes if one.is_same_op(function)), (self._end - 1, len(self._pieces)))
        self._store(place, function, source, lines)
        self._whole = None

    def _store(self, key: _Key, function: Holder, source: Module, lines: range) -> None:
        symbol, text = own_name(function.name), source.printed.lines[lines.start : lines.stop]
        self._pieces[key] = text, source.origins[lines.start : lines.stop]
        self._functions[symbol][key] = function
        for other in symbols_in("\n".join(text)):
            self._named[symbol].add(other)
            self._named_by[other].add(symbol)


def _reached(starts: set[str], edges: dict[str, set[str]]) -> set[str]:
    todo, found = list(starts), set(starts)
    for symbol in todo:
        todo += (new := edges.get(symbol, set()) - found)
        found |= new
    return found
