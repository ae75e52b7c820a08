"""Turns a pass log into pairs of programs. A dump of one function is put back into the module that it is from."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from prover.ir.pass_log import Dump, count_dumps, read_dumps
from prover.ir.printed import Holder, canonical, own_name, place_of, split_resources, unchanged_functions
from prover.ir.source import Chunk, ReadError
from prover.refinement.log_module import Module, Pieces
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, plain_outcome

_ADVICE = "print the log with --mlir-print-ir-module-scope --mlir-disable-threading"
_UNNAMED = "a pass that the log does not name"
_MAX_NAMES = 20


@dataclass(frozen=True)
class Gap:
    """Passes or functions that a log gives no means to check."""

    subjects: tuple[str, ...]
    cause: str
    advice: str

    def __str__(self) -> str:
        return f"not checked, as {self.cause}: {', '.join(self.subjects)}; {self.advice}"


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


class LogReader:
    def __init__(self, log: Chunk, start: tuple[Chunk, str] | None) -> None:
        """`start` is the compiler's input, and that as MLIR prints it."""
        self._log = log
        # The blobs that were seen last. Most dumps leave them out, and then a resource counts by its name.
        text, self._blobs = split_resources(start[1] if start else "module {\n}")
        module = Module.of(Chunk(log.file, text))
        if start:
            module.origins[:] = [f"{start[0].file}:1"] * len(module.origins)
            for name, span in module.printed.spans.items():
                module.origins[span.start : span.stop] = [place_of(start[0], name).rpartition(":")[0]] * len(span)
        self._pieces = Pieces(module)
        # The whole module was seen, and since then no pass has run on it whose result was not.
        self._is_current = self._is_seen = start is not None
        # The passes whose result has not been dumped yet.
        self._running: dict[str | None, str] = {}
        self._unchecked: dict[str, None] = {}
        self._never_dumped = dict.fromkeys(module.printed.spans)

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

    def gaps(self) -> list[Gap]:
        """What the log cannot show. It is known once all steps are taken."""
        last = dict.fromkeys(name for function, name in self._running.items() if function)
        gaps = [
            Gap(_few("pass ", self._unchecked), "no dump comes before it", "give the input as well"),
            Gap(_few("@", self._never_dumped), "no dump holds it", "dump each pass, or add the compiler's output"),
            Gap(_few("pass ", last), "no dump comes after it", "add the compiler's output to the log"),
        ]
        return [gap for gap in gaps if gap.subjects]

    def _step(self, number: int, dump: Dump) -> Step:
        part = Module.of(dump.chunk)
        if not part.printed.holders and re.search(r"\breturn\b", part.printed.module):
            reason = "this dump is not laid out as MLIR prints it"
            return Step(settled=[plain_outcome(number, None, Verdict.ERROR, reason, dump.chunk.place(1, 1))])
        if not part.printed.holders or ((top := part.printed.holders[-1]).is_function and not part.printed.spans):
            # A declaration or a global.
            return Step()
        is_function = top.is_function and not dump.is_whole
        old = self._pieces.keeping([own_name(top.name)]) if is_function else self._pieces.whole()
        places = [] if dump.is_whole else list(filter(top.is_same_op, old.printed.holders))
        is_same = any(_is_same(old, place, part) for place in places)
        if len(places) > 1:
            reason = f"several ops of the module could be this {top.op}; {_ADVICE}"
            outcome = plain_outcome(number, None, Verdict.UNSUPPORTED, reason, dump.chunk.place(1, 1))
            return Step() if is_same else Step(settled=[outcome], passes={None: dump.pass_name or _UNNAMED})
        if is_function and not is_same:
            old = self._pieces.around(own_name(top.name), part.printed.module)
            places = list(filter(top.is_same_op, old.printed.holders))
        outermost = old.printed.holders[-1]
        is_whole = dump.is_whole or places == [outermost] or (not places and top.op == "module")
        lines = places[0].lines if places else range(outermost.lines.stop - 1, outermost.lines.stop - 1)
        if is_whole:
            new = Module(old.printed, part.origins) if old.printed.module == part.printed.module else part
        else:
            new = old if is_same else old.replacing(lines, part)
        lines = range(lines.start, lines.start + len(top.lines))
        shown = [name for name, span in new.printed.spans.items() if is_whole or span.start in lines]
        step = self._compare(number, dump, old, new, shown, is_whole)
        if new is not old and is_function and not is_whole:
            self._pieces.put(top, new, lines)
        elif new is not old:
            self._pieces = Pieces(new)
        self._advance(dump, shown, is_whole)
        return step

    def _compare(self, number: int, dump: Dump, old: Module, new: Module, shown: list[str], is_whole: bool) -> Step:
        ran = None if dump.is_before else dump.pass_name
        running = {name: self._running[name] for name in (None, *old.printed.spans) if name in self._running}
        passes: dict[str | None, str] = {None: ran} if ran else {None: _UNNAMED} | running
        if ran and not self._is_seen and set(shown) - set(old.printed.spans):
            self._unchecked[ran] = None
        blobs = (self._blobs, dump.blobs) if self._blobs and dump.blobs else ("", "")
        has_same_resources = blobs[0] == blobs[1]
        is_same = new.printed is old.printed and has_same_resources
        same = set(shown if is_same else unchanged_functions(old.printed, new.printed, has_same_resources))
        settled = [
            plain_outcome(number, name, Verdict.UNCHANGED, "it is left alone", old.place(name))
            for name in shown
            if name in same and (ran or name in running)
        ]
        if is_same:
            return Step(None, settled, passes)
        changed = [name for name in old.printed.spans if name not in same]
        if not self._is_current and not (is_whole and self._is_seen):
            # What these functions name may be missing, or may have changed with them.
            for name in [one for one in changed if old.printed.references[one] or new.printed.references.get(one)]:
                reason = f"this function names other symbols, which its dump does not hold; {_ADVICE}"
                settled.append(plain_outcome(number, name, Verdict.UNSUPPORTED, reason, old.place(name)))
                changed.remove(name)
        has_same_surroundings = has_same_resources and old.printed.surroundings == new.printed.surroundings
        if not changed and (not self._is_seen or has_same_surroundings):
            return Step(None, settled, passes)
        symbols = set(map(own_name, changed))
        # A function that a pass adds may be the broken one.
        is_new = is_whole and self._is_seen
        after = [n for n in new.printed.spans if own_name(n) in symbols or (is_new and n not in old.printed.spans)]
        sides = old.chunk(self._log.file, changed, blobs[0]), new.chunk(self._log.file, after, blobs[1])
        return Step(sides, settled, passes)

    def _advance(self, dump: Dump, shown: list[str], is_whole: bool) -> None:
        self._blobs = dump.blobs or self._blobs
        if is_whole:
            self._never_dumped, self._running = {}, {}
            self._is_seen, self._is_current = True, not dump.is_before
        for name in shown:
            self._never_dumped.pop(name, None)
            self._running.pop(name, None)
        if dump.is_before and dump.pass_name:
            self._running |= dict.fromkeys([*shown, None], dump.pass_name)


def _is_same(old: Module, place: Holder, part: Module) -> bool:
    one, other = (
        "\n".join(line.lstrip(" ") for line in module.printed.lines[holder.lines.start : holder.lines.stop])
        for module, holder in ((old, place), (part, part.printed.holders[-1]))
    )
    return one == other or canonical(one) == canonical(other)


def _few(prefix: str, names: Collection[str]) -> tuple[str, ...]:
    more = len(names) - _MAX_NAMES
    return (*(prefix + name for name in islice(names, _MAX_NAMES)), *[f"{more} more"] * (more > 0))
