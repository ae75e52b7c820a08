"""Shorthands for functions on memory."""

import re
from typing import NamedTuple

ANY, ANY2 = "memref<?xi32, strided<[?], offset: ?>>", "memref<?x?xi32, strided<[?, ?], offset: ?>>"
ROW, T = "memref<?xi32>", "tensor<?xi32>"


class Case(NamedTuple):
    before: str
    right: str
    wrong: str
    # A part of the reason for refuting the wrong one.
    reason: str


def on_memory(signature, *lines, outside=""):
    """`%c2` is the `index` 2, and `%k2` the `i32` 2. A last `return` gets its types from the signature."""
    body = "\n".join(lines)
    if "->" in signature:
        body += " : " + signature.partition("->")[2].strip().removeprefix("(").removesuffix(")")
    names = sorted(set(re.findall(r"%([ck])(\d+)\b", body)))
    constants = (f"%{kind}{n} = arith.constant {n} : {'index' if kind == 'c' else 'i32'}" for kind, n in names)
    return "\n".join(
        [outside, f"func.func @f{signature} {{", *constants, body, "return" * ("->" not in signature), "}"]
    )


def edited(before, after, right, wrong, reason):
    """The wrong AFTER is the right one with one edit."""
    assert right in after
    return Case(before, after, after.replace(right, wrong), reason)
