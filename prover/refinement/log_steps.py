"""Turns a pass log into pairs of programs. A dump of one function is put back into the module that it is from."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from prover.ir.pass_log import Dump, count_dumps, read_dumps
from prover.ir.printed import Holder, Printed, canonical, own_name, place_of, unchanged_functions
from prover.ir.source import Chunk, ReadError
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, plain_outcome

_ADVICE = "print the log with --mlir-print-ir-module-scope --mlir-disable-threading"
_UNNAMED = "a pass that the log does not name"


@dataclass(frozen=True)
class Step:
    """One comparison: of two chunks, or of a dump with what came before it."""

    # None where there is nothing to prove.
    sides: tuple[Chunk, Chunk | None] | None = None
    settled: list[Outcome] = field(default_factory=list)
    # The pass that ran on each function, and under None the one that ran last.
    passes: dict[str | None, str] = field(default_factory=dict)

    def with_pass(self, outcome: Outcome) -> Outcome:
        result = outcome.result
        if (name := self.passes.get(result.function, self.passes.get(None))) is None:
            return outcome
        reason = f"{result.reason}; in {name if name == _UNNAMED else f'pass {name}'}"
        return replace(outcome, result=replace(result, reason=reason, pass_name=None if name == _UNNAMED else name))


def is_log(before: list[Chunk], after: list[Chunk] | None) -> bool:
    """Whether the last file is a log. Dumps that were pasted into both files, or as @src and @tgt, are not."""
    first = max(map(count_dumps, before))
    if after is None:
        return first > 1 and not re.search(r"@tgt\(", str(before[0].content))
    second = max(map(count_dumps, after))
    if first > 1 and not second:
        raise ReadError("this is a pass log; give it alone, or after the program that it starts from", before[0].file)
    return not first and second > (len(after) > 1)


@dataclass(frozen=True)
class _Module:
    printed: Printed
    origins: list[str]

    @staticmethod
    def of(chunk: Chunk) -> "_Module":
        printed = Printed.of(str(chunk.content))
        return _Module(printed, [f"{chunk.file}:{chunk.first_line + at}" for at in range(len(printed.lines))])

    def replacing(self, lines: range, part: "_Module") -> "_Module":
        old, top = self.printed.lines, part.printed.holders[-1].lines
        margin = " " * (len(old[lines.start]) - len(old[lines.start].lstrip()) if lines else 2)
        new = [margin + line for line in part.printed.lines[top.start : top.stop]]
        return _Module(
            Printed.of("\n".join([*old[: lines.start], *new, *old[lines.stop :]])),
            [*self.origins[: lines.start], *part.origins[top.start : top.stop], *self.origins[lines.stop :]],
        )

    def place(self, function: str) -> str:
        return f"{self.origins[self.printed.spans[function].start]}:1"

    def chunk(self, file: str, functions: list[str]) -> Chunk:
        kept = self.printed.lines_keeping(*functions)
        return Chunk(file, self.printed.text_of(kept), origins=tuple(self.origins[at] for at in kept))


class LogReader:
    def __init__(self, log: Chunk, start: tuple[Chunk, str] | None) -> None:
        """`start` is the compiler's input, and that as MLIR prints it."""
        self._log = log
        self._module = _Module.of(Chunk(log.file, start[1] if start else "module {\n}"))
        if start:
            self._module.origins[:] = [f"{start[0].file}:1"] * len(self._module.origins)
            for name, span in self._module.printed.spans.items():
                self._module.origins[span.start : span.stop] = [place_of(start[0], name).rpartition(":")[0]] * len(span)
        # The whole module was seen, and since then no pass has run on it whose result was not.
        self._is_current = self._is_seen = start is not None
        # The passes whose result has not been dumped yet.
        self._running: dict[str | None, str] = {}
        self._unchecked: dict[str, None] = {}
        self._never_dumped = list(self._module.printed.spans)

    def steps(self) -> Iterator[Step]:
        """One for each dump."""
        for number, dump in enumerate(read_dumps(self._log)):
            if isinstance(dump, ReadError):
                yield Step(settled=[plain_outcome(number, None, Verdict.ERROR, dump.message, dump.location)])
                continue
            step = self._step(number, dump)
            if dump.has_failed:
                step.settled.append(plain_outcome(number, None, Verdict.ERROR, "it fails", dump.chunk.place(0, 1)))
            yield step

    def notes(self) -> Iterator[str]:
        """What the log cannot show."""
        if self._unchecked:
            yield f"not checked, as no dump comes before it: {', '.join(self._unchecked)}; give the input as well"
        if self._never_dumped:
            yield f"not checked, as no dump holds it: {', '.join(f'@{name}' for name in self._never_dumped)}"
        if last := dict.fromkeys(name for function, name in self._running.items() if function):
            yield f"not checked, as no dump comes after it: {', '.join(last)}; add the compiler's output to the log"

    def _step(self, number: int, dump: Dump) -> Step:
        part, old = _Module.of(dump.chunk), self._module
        if not part.printed.holders and re.search(r"\breturn\b", part.printed.module):
            reason = "this dump is not laid out as MLIR prints it"
            return Step(settled=[plain_outcome(number, None, Verdict.ERROR, reason, dump.chunk.place(1, 1))])
        if not part.printed.holders or ((top := part.printed.holders[-1]).is_function and not part.printed.spans):
            # A declaration or a global.
            return Step()
        places = [] if dump.is_whole else [one for one in old.printed.holders if _is_same_op(one, top)]
        if len(places) > 1:
            if _text(part, top) in (_text(old, one) for one in places):
                return Step()
            reason = f"several ops of the module could be this {top.op}; {_ADVICE}"
            outcome = plain_outcome(number, None, Verdict.UNSUPPORTED, reason, dump.chunk.place(1, 1))
            return Step(settled=[outcome], passes={None: dump.pass_name or _UNNAMED})
        outermost = old.printed.holders[-1]
        is_whole = dump.is_whole or places == [outermost] or (not places and top.op == "module")
        lines = places[0].lines if places else range(outermost.lines.stop - 1, outermost.lines.stop - 1)
        if is_whole:
            new = part
        elif places and _text(old, places[0]) == _text(part, top):
            new = old
        else:
            new = old.replacing(lines, part)
        end = lines.start + len(top.lines)
        shown = [name for name, span in new.printed.spans.items() if is_whole or lines.start <= span.start < end]
        step = self._compare(number, dump, new, shown, is_whole)
        self._advance(dump, new, shown, is_whole)
        return step

    def _compare(self, number: int, dump: Dump, new: _Module, shown: list[str], is_whole: bool) -> Step:
        old, ran = self._module, None if dump.is_before else dump.pass_name
        passes: dict[str | None, str] = {None: ran} if ran else {None: _UNNAMED} | self._running
        if ran and not self._is_seen and set(shown) - set(old.printed.spans):
            self._unchecked[ran] = None
        same = set(shown if new is old else unchanged_functions(old.printed, new.printed))
        settled = [
            plain_outcome(number, name, Verdict.UNCHANGED, "it is left alone", old.place(name))
            for name in shown
            if name in same and (ran or name in self._running)
        ]
        changed = [name for name in old.printed.spans if new is not old and name not in same]
        if not self._is_current and not (is_whole and self._is_seen):
            # What these functions name may be missing, or may have changed with them.
            for name in [one for one in changed if old.printed.references[one] or new.printed.references.get(one)]:
                reason = f"this function names other symbols, which its dump does not hold; {_ADVICE}"
                settled.append(plain_outcome(number, name, Verdict.UNSUPPORTED, reason, old.place(name)))
                changed.remove(name)
        if not changed and (not self._is_seen or old.printed.surroundings == new.printed.surroundings):
            return Step(None, settled, passes)
        symbols = set(map(own_name, changed))
        # A function that a pass adds may be the broken one.
        is_new = is_whole and self._is_seen
        after = [n for n in new.printed.spans if own_name(n) in symbols or (is_new and n not in old.printed.spans)]
        return Step((old.chunk(self._log.file, changed), new.chunk(self._log.file, after)), settled, passes)

    def _advance(self, dump: Dump, new: _Module, shown: list[str], is_whole: bool) -> None:
        self._module = new
        self._never_dumped = [name for name in self._never_dumped if not is_whole and name not in shown]
        self._running = {name: ran for name, ran in self._running.items() if not is_whole and name not in shown}
        if dump.is_before and dump.pass_name:
            self._running |= dict.fromkeys([*shown, None], dump.pass_name)
        if is_whole:
            self._is_seen, self._is_current = True, not dump.is_before


def _is_same_op(one: Holder, other: Holder) -> bool:
    return one.name == other.name and one.op == other.op


def _text(module: _Module, holder: Holder) -> str:
    return canonical("\n".join(module.printed.lines[holder.lines.start : holder.lines.stop]))
