"""Shorthands that the tests share."""

import re

from prover import Verdict
from prover.ir.source import Chunk
from prover.mlir.reader import read_functions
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


def generic(name, maps, ins, outs, *body, iterators=None):
    """`generic("%r", "(i) -> (i); (i) -> (i)", ["%x: tensor<?xi32>"], ["%y: tensor<?xi32>"], "yield %in0")`.

    The body sees `%in0`, `%in1`, ... and `%out0`, ... Unless `iterators` says otherwise, as in "parallel
    reduction", a loop is parallel if it indexes every output by itself.
    """
    maps = [text.strip() for text in maps.split(";")]
    loops = re.findall(r"\w+", maps[0].partition("->")[0])
    written = [[expr.strip() for expr in text.partition("->")[2].strip()[1:-1].split(",")] for text in maps[len(ins) :]]
    natural = ["parallel" if all(loop in exprs for exprs in written) else "reduction" for loop in loops]
    iterators = ", ".join(f'"{kind}"' for kind in (iterators.split() if iterators else natural))

    def split(operands):
        names, types = zip(*(operand.split(": ") for operand in operands), strict=True) if operands else ((), ())
        return ", ".join(names), ", ".join(types), [re.sub(r"^tensor<([\d?]+x)*|>$", "", type_) for type_ in types]

    (in_names, in_types, in_elements), (out_names, out_types, out_elements) = split(ins), split(outs)
    arguments = [
        f"%{role}{at}: {type_}"
        for role, types in (("in", in_elements), ("out", out_elements))
        for at, type_ in enumerate(types)
    ]
    indexing_maps = ", ".join(f"affine_map<{text}>" for text in maps)
    return "\n".join(
        [
            f"{name} = linalg.generic {{indexing_maps = [{indexing_maps}], iterator_types = [{iterators}]}}",
            f"ins({in_names} : {in_types})" if ins else "",
            f"outs({out_names} : {out_types}) {{",
            f"^bb0({', '.join(arguments)}):",
            *body[:-1],
            f"linalg.{body[-1]} : {', '.join(out_elements)}",
            f"}} -> ({out_types})",
        ]
    )
