"""Cuts the functions out of a module as MLIR prints it, by indentation alone. No parser need accept the module."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

from prover.ir.modules import by_unique_name
from prover.ir.source import Chunk
from prover.ir.syntax import STRING

_NAME = r'(?:"((?:[^"\\]|\\.)*)"|([\w.$-]+))'
_CUSTOM = re.compile(rf"[\w.]+ (?:(?:public|private|nested) )?@{_NAME}")
_GENERIC = re.compile(rf"sym_name = {_NAME}")
_FUNCTION = re.compile(r"(?!transform\.)\w+\.func\b")
_FUNCTION_HEAD = re.compile(
    rf'^[ \t]*(?=\w+\.func\s+(?:\w+\s+)?@{_NAME}\s*\(|"\w+\.func".*sym_name = {_NAME})', re.MULTILINE
)
_EMPTY_MODULE = re.compile(r'("[\w.]*module"\(\).*\(\{)(?=\n *\}\))')
_LOCATION = re.compile(r' loc\((?:#loc\d*|unknown|"[^"\\]*"[\d: to]*)\)|^#loc.*', re.MULTILINE)
_MODULE_ATTRIBUTES = re.compile(r"[\w.]*module\b.* attributes |\}\) \{")


@dataclass(frozen=True)
class Holder:
    """A function, or an op around functions."""

    op: str
    name: str
    lines: range

    @property
    def is_function(self) -> bool:
        return bool(_FUNCTION.match(self.op))

    def is_same_op(self, other: "Holder") -> bool:
        return (self.op, self.name) == (other.op, other.name)


@dataclass(frozen=True)
class Printed:
    module: str
    # The lines of each function with a body, under the name that `read_functions` gives it.
    spans: dict[str, range]
    # Each comes after the holders inside it, so the outermost is last.
    holders: list[Holder]

    @staticmethod
    def of(module: str) -> "Printed":
        spans: list[tuple[str, range]] = []
        holders: list[Holder] = []
        # The ops whose regions are open, each after its indentation.
        opened: list[tuple[int, Holder]] = []
        for number, line in enumerate(split_resources(module)[0].split("\n")):
            text = line.lstrip(" ")
            depth = len(line) - len(text)
            if opened and opened[-1][0] == depth and text.startswith("}") and not text.endswith("{"):
                name, holder = "::".join(one.name for _, one in opened if one.name), opened.pop()[1]
                holders.append(holder := replace(holder, lines=range(holder.lines.start, number + 1)))
                if holder.is_function and len(holder.lines) > 2:
                    spans.append((name, holder.lines))
            elif text.endswith("{") and not text.startswith("}") and not (opened and opened[-1][1].is_function):
                named = _GENERIC.search(text) if text.startswith('"') else _CUSTOM.match(text)
                op = re.split(r'[" (]', text.lstrip('"'), maxsplit=1)[0].removeprefix("builtin.")
                opened.append((depth, Holder(op, (named[1] or named[2] or "") if named else "", range(number, number))))
        return Printed(module, by_unique_name(spans), holders)

    @cached_property
    def lines(self) -> list[str]:
        return self.module.split("\n")

    def functions(self) -> dict[str, str]:
        return {name: "\n".join(self.lines[span.start : span.stop]) + "\n" for name, span in self.spans.items()}

    @cached_property
    def references(self) -> dict[str, set[str]]:
        """The symbols that each function names, other than itself."""
        return {name: symbols_in(text) - {own_name(name)} for name, text in self.functions().items()}

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.spans:
            found[own_name(name)].append(name)
        return dict(found)

    def with_callees(self, *names: str) -> list[str]:
        """These functions, and those that they may call."""
        kept, seen = list(names), set(names)
        for caller in kept:
            named = (
                one for symbol in sorted(self.references.get(caller, ())) for one in self._namesakes.get(symbol, ())
            )
            kept += (new := [one for one in named if one not in seen])
            seen.update(new)
        return kept

    def lines_keeping(self, *names: str) -> list[int]:
        """The module without the other functions, except those that these may call."""
        kept = set(self.with_callees(*names))
        dropped = {line for other, span in self.spans.items() if other not in kept for line in span}
        return [number for number in range(len(self.lines)) if number not in dropped]

    def keeping(self, name: str) -> str:
        return self.text_of(self.lines_keeping(name))

    def text_of(self, lines: list[int]) -> str:
        """In generic form, a module that is left empty must spell out its block."""
        return _EMPTY_MODULE.sub(r"\1 ^bb0:", "\n".join(self.lines[number] for number in lines))

    @cached_property
    def surroundings(self) -> list[str]:
        """The lines outside the functions."""
        return list(filter(None, (_LOCATION.sub("", self.lines[number]).strip() for number in self.lines_keeping())))

    @cached_property
    def grounds(self) -> dict[str, tuple[str, ...]]:
        """For each function, all the text that its meaning rests on.

        That is itself, its namesakes and callees, the attributes of the modules, and the globals if it names one.
        """
        texts = {name: canonical(_LOCATION.sub("", text)) for name, text in self.functions().items()}
        attributes = canonical("\n".join(filter(_MODULE_ATTRIBUTES.match, self.surroundings)))
        surroundings, found = cache(lambda: canonical("\n".join(self.surroundings))), {}
        for name in texts:
            needed = self.with_callees(*self._namesakes[own_name(name)])
            names_global = any(symbol not in self._namesakes for one in needed for symbol in self.references[one])
            found[name] = (*(texts[one] for one in needed), surroundings() if names_global else attributes)
        return found


def unchanged_functions(before: Printed, after: Printed, has_same_resources: bool = False) -> list[str]:
    """The content of a resource is not a part of a function's text, so the caller must vouch for it."""
    return [
        name
        for name, texts in before.grounds.items()
        if texts == after.grounds.get(name)
        and (has_same_resources or not any("dense_resource" in text for text in texts))
    ]


def split_resources(module: str) -> tuple[str, str]:
    """The ops, and the `{-# ... #-}` after them that holds the blobs of resources."""
    ops, start, blobs = module.partition("\n{-#\n")
    return ops, start + blobs.rstrip()


def symbols_in(text: str) -> set[str]:
    return {quoted or bare for quoted, bare in re.findall(f"@{_NAME}", text)}


def own_name(name: str) -> str:
    return re.sub(r"#\d+$", "", name.rpartition("::")[2])


def canonical(function: str) -> str:
    """The same text for the same function, wherever in its module it stood."""
    names: dict[str, str] = {}
    renamed = re.sub(
        rf"{STRING}|%[\w.$-]+",
        lambda found: found[0] if found[0][0] == '"' else names.setdefault(found[0], f"%{len(names)}"),
        function,
    )
    return re.sub(r"^ +", "", renamed, flags=re.MULTILINE)


def module_of(stdout: str) -> str:
    """The module in a compiler's output, without what a pass has printed ahead of it."""
    starts = [found.start() for found in re.finditer(r'^(module\b|"builtin\.module")', stdout, re.MULTILINE)]
    return stdout[starts[-1] :] if starts and not re.match(r"\s*([#!]\w|func\.|//)", stdout) else stdout


def place_of(chunk: Chunk, name: str | None) -> str:
    """Where the user wrote that function, or else where the chunk starts."""
    places = _function_places(chunk.content if isinstance(chunk.content, str) else "").get(own_name(name or ""), [])
    repeat = re.search(r"#(\d+)$", name or "")
    at = int(repeat[1]) - 1 if repeat else 0
    return chunk.place(*places[at]) if at < len(places) else chunk.place(1, 1)


@lru_cache(maxsize=1)
def _function_places(text: str) -> dict[str, list[tuple[int, int]]]:
    """By name, the line and column of each function."""
    places, line, seen = defaultdict(list), 1, 0
    for found in _FUNCTION_HEAD.finditer(text):
        line, seen = line + text.count("\n", seen, found.start()), found.start()
        places["".join(found.groups(""))].append((line, len(found[0]) + 1))
    return dict(places)
