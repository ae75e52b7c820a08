"""Whole modules, from text to our IR and back to the custom form that a person would write."""

import re
import textwrap

from prover.ir.source import Chunk
from prover.mlir.lifting import Module, lift_module
from prover.mlir.older_constants import with_bits_listed
from prover.mlir.parser import Parser

_PARSER = Parser()
_PLAIN_MODULE = re.compile(r"^module \{\n(.*)^\}\n?", re.MULTILINE | re.DOTALL)


def read_module(content: str | bytes) -> Module:
    """Raises `ReadError` or `UnsupportedError`, as does `custom_form`."""
    return lift_module(_PARSER.parse(chunk := Chunk("", content)), chunk)


def custom_form(content: str | bytes, like: str | bytes = "", has_aliases: bool = True) -> str:
    """MLIR verifies it on the way. `like` is a text whose compiler may know `pack` by its older name only."""
    module = _PARSER.parse(Chunk("", content)).operation
    text = with_bits_listed(module.get_asm(use_local_scope=not has_aliases, assume_verified=True))
    text = _PLAIN_MODULE.sub(lambda found: textwrap.dedent(found[1]) or found[0], text)
    if isinstance(like, str) and re.search(r"\btensor\.(un)?pack\b", like):
        return re.sub(r"= linalg\.((un)?pack )", r"= tensor.\1", text)
    return text
