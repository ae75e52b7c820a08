"""Shorthands that the tests share."""

from prover import Verdict
from prover.ir.reader import read_functions
from prover.ir.source import Chunk
from prover.refinement.decide import decide
from prover.refinement.pairing import read_pairs
from prover.refinement.tasks import Options, Pair


def read_function(text):
    (definition,) = read_functions(Chunk("test.mlir", text)).values()
    if isinstance(definition.content, Exception):
        raise definition.content
    return definition.content


def check_one(before, after, **options):
    """Like `prover.check` on one function, but in this process, so that a fault shows its traceback."""
    (found,) = read_pairs(0, Chunk("before.mlir", before), Chunk("after.mlir", after))
    return (decide(found, Options(**options)) if isinstance(found, Pair) else found).result


def assert_verdict(expected, before, after, **options):
    result = check_one(before, after, **options)
    assert result.verdict == Verdict(expected), f"{result.reason}\n{before}\n{after}"
    return result


def function(signature, *lines):
    """`function("(%x: i32) -> i32", "return %x")`. The last line gets its types from the signature."""
    *body, last = lines
    results = signature.rpartition("->")[2].strip().removeprefix("(").removesuffix(")")
    return "\n".join([f"func.func @f{signature} {{", *body, f"{last} : {results}", "}"])
