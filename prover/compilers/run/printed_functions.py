"""Cuts the functions out of a module as MLIR prints it, by indentation alone. No parser need accept the module."""

import re
from collections import Counter
from dataclasses import dataclass

from prover.ir.source import Chunk

_NAME = r'(?:"((?:[^"\\]|\\.)*)"|([\w.$-]+))'
_CUSTOM = re.compile(rf"[\w.]+ (?:(?:public|private|nested) )?@{_NAME}")
_GENERIC = re.compile(rf"sym_name = {_NAME}")
_FUNCTION = re.compile(r'"?(?!transform\.)\w+\.func\b')


@dataclass(frozen=True)
class Printed:
    module: str
    # The lines of each function with a body, under the name that `read_functions` gives it.
    spans: dict[str, range]

    @staticmethod
    def of(module: str) -> "Printed":
        spans: dict[str, range] = {}
        seen: Counter[str] = Counter()
        # The ops whose regions are open: indentation, first line, name, and whether it is a function.
        opened: list[tuple[int, int, str, bool]] = []
        for number, line in enumerate(module.split("\n")):
            text = line.lstrip(" ")
            depth = len(line) - len(text)
            if opened and opened[-1][0] == depth and text.startswith("}") and not text.endswith("{"):
                _, start, _, is_function = opened[-1]
                if is_function and number > start + 1:
                    name = "::".join(name for _, _, name, _ in opened if name)
                    seen[name] += 1
                    spans[name if seen[name] == 1 else f"{name}#{seen[name]}"] = range(start, number + 1)
                opened.pop()
            elif text.endswith("{") and not text.startswith("}") and not (opened and opened[-1][3]):
                named = _GENERIC.search(text) if text.startswith('"') else _CUSTOM.match(text)
                opened.append(
                    (depth, number, (named[1] or named[2] or "") if named else "", bool(_FUNCTION.match(text)))
                )
        return Printed(module, spans)

    def functions(self) -> dict[str, str]:
        lines = self.module.split("\n")
        return {name: "\n".join(lines[span.start : span.stop]) + "\n" for name, span in self.spans.items()}

    def keeping(self, name: str) -> str:
        """The module without the other functions, except those that this one may call."""
        functions, kept = self.functions(), [name]
        for caller in kept:
            symbols = {quoted or bare for quoted, bare in re.findall(f"@{_NAME}", functions.get(caller, ""))}
            kept += [
                other for other in functions if other not in kept and own_name(other) in symbols - {own_name(caller)}
            ]
        dropped = {line for other, span in self.spans.items() if other not in kept for line in span}
        return "\n".join(line for number, line in enumerate(self.module.split("\n")) if number not in dropped)


def own_name(name: str) -> str:
    return re.sub(r"#\d+$", "", name.rpartition("::")[2])


def canonical(function: str) -> str:
    """The same text for the same function, wherever in its module it stood."""
    names: dict[str, str] = {}
    renamed = re.sub(
        r'"(?:[^"\\]|\\.)*"|%[\w.$-]+',
        lambda found: found[0] if found[0][0] == '"' else names.setdefault(found[0], f"%{len(names)}"),
        function,
    )
    return re.sub(r"^ +", "", renamed, flags=re.MULTILINE)


def is_same(before: str, after: str) -> bool:
    # The content of a resource is not a part of the function's text.
    return "dense_resource" not in before and (before == after or canonical(before) == canonical(after))


def module_of(stdout: str) -> str:
    """Without what a pass has printed ahead of it."""
    starts = [found.start() for found in re.finditer(r'^(module\b|"builtin\.module")', stdout, re.MULTILINE)]
    return stdout[starts[-1] :] if starts and not re.match(r"\s*([#!]\w|func\.|//)", stdout) else stdout


def place_of(chunk: Chunk, name: str | None) -> str:
    """Where the user wrote that function, or else where the chunk starts."""
    text = chunk.content if isinstance(chunk.content, str) else ""
    symbol = re.escape(own_name(name or ""))
    pattern = rf'^[ \t]*(?=\w+\.func\s+(\w+\s+)?@"?{symbol}"?\s*\(|"\w+\.func".*sym_name = "{symbol}")'
    places = list(re.finditer(pattern, text, re.MULTILINE))
    repeat = re.search(r"#(\d+)$", name or "")
    at = int(repeat[1]) - 1 if repeat else 0
    if at >= len(places):
        return chunk.place(1, 1)
    return chunk.place(text.count("\n", 0, places[at].start()) + 1, len(places[at][0]) + 1)
