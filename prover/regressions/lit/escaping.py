"""Writes text into lit tests so that it stays text: for lit, for the shell and for FileCheck."""

import re
import shlex
import textwrap
from collections.abc import Iterable, Sequence

_LIT_KEYWORD = re.compile(r"(RUN|XFAIL|REQUIRES|REQUIRES-ANY|UNSUPPORTED|ALLOW_RETRIES|DEFINE):|END\.")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|[ \t]*//.*')
_WIDTH = 100


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def shell_words(words: Iterable[str]) -> str:
    """Each stays one word. A line break becomes a space, as which MLIR reads it in a pass pipeline."""
    return " ".join(shlex.quote(_one_line(word)).replace("%", "%%") for word in words)


def comment(text: str) -> list[str]:
    harmless = _one_line(text).replace("CHECK", "check").replace("expected-", "expected ").replace("-----", "-")
    return [f"// {line}" for line in textwrap.wrap(harmless, _WIDTH, break_long_words=False, break_on_hyphens=False)]


def as_input(program: str) -> str:
    """Without comments, which may hold another test's checks, and with no check hidden in a string."""

    def cleaned(found: re.Match[str]) -> str:
        return found[0].replace("CHECK", r"CHEC\4B") if found[0].startswith('"') else ""

    return re.sub(r"\n{3,}", "\n\n", _STRING_OR_COMMENT.sub(cleaned, program)).strip("\n")


def literal(text: str) -> str:
    """A FileCheck pattern that matches this text, whatever pattern follows it."""
    return re.sub(
        r"\[{2,}|\{{2,}|\{$", lambda found: "{{" + ("[{]" if "{" in found[0] else r"\[") * len(found[0]) + "}}", text
    )


def lit_file(commands: Sequence[str], lines: Sequence[str]) -> str:
    """`commands` are the lines of one pipeline."""
    body = "\n".join(lines)
    # lit finds its keywords anywhere in a file, even in a string, until it is told to stop.
    stop = ["// END."] if _LIT_KEYWORD.search(body) else []
    return "\n".join([" \\\n".join(f"// RUN: {command}" for command in commands), *stop, "", body, ""])
