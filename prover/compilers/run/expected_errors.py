"""Holds a compiler's errors against the `expected-error` comments of a test."""

import re
from contextlib import suppress

_EXPECTATION = re.compile(r"expected-error(-re)?\b[^{\n]*\{\{(.*)\}\}")
# MLIR 22 reports an unmet expectation even without --verify-diagnostics.
_MESSAGE = re.compile(r'^(?:\S.*?: )?error: (?!expected \w+ ".*" was not produced)(.*)', re.MULTILINE)


def is_expected(program: str, stderr: str) -> bool:
    """Whether there is an error, and each is one that the program announces."""
    expectations, messages = _EXPECTATION.findall(program), _MESSAGE.findall(stderr)
    return bool(messages) and all(
        any(_matches(text, message) if is_pattern else text in message for is_pattern, text in expectations)
        for message in messages
    )


def _matches(pattern: str, message: str) -> bool:
    """In `expected-error-re`, only the parts within further double braces are regular expressions."""
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", pattern)
    with suppress(re.error):
        return bool(re.search("".join(f"(?:{p})" if at % 2 else re.escape(p) for at, p in enumerate(parts)), message))
    return False
