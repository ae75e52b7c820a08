"""Patterns and builders that follow from the op descriptions."""

import math
from collections import Counter
from random import Random

import pytest

from prover.algebra.terms import term_scope
from prover.dialects.registry import all_descriptions
from prover.folders.checking import readable, verifies
from prover.folders.dsl.patterns import named_op
from prover.folders.dsl.shapes import Shape
from prover.folders.dsl.types import as_element
from prover.folders.dsl.values import Value
from prover.folders.match.concrete import ConcreteLowering
from prover.rules import Index, constant, generic, linalg, tensor
from tests.folding import audited, rewritten, rule_from
from tests.programs import random_groups
from tests.support import function

FOLDERS = [
    ("op = extract(splat(v))", "return v", "proved"),
    ("i = insert(v, d); op = extract(i)", "require(i.indices == op.indices); return v", "proved"),
    ("i = insert(v, d); op = extract(i)", "return v", "refuted"),
    ("op = gather(x, at)", "return op.clone(unique=False, type=op.type)", "proved"),
    ("op = arith.xori(x, y)", "return arith.xori(y, x)", "proved"),
    pytest.param("op = arith.xori(arith.xori(x, y), y)", "return x", "proved", marks=pytest.mark.long),
    ("op = arith.addf(arith.subf(x, y), y)", "return x", "refuted"),
    ("op = arith.addi(x, y)", "return arith.addf(x, y)", "invalid"),
    ("op = linalg.add(x, y)", "require(x.type == y.type); return op.clone(inputs=[y, x])", "proved"),
    ("op = linalg.sub(x, y)", "return linalg.sub(y, x, op.output)", "refuted"),
    ("op = pad(x)", "return tensor.pad(x, op.high, op.low, op.body, type=op.type)", "refuted"),
    ("op = linalg.fill(v)", "require(v.type.width == 7); return op.output", "refuted"),
]


@pytest.mark.parametrize(("pattern", "body", "verdict"), FOLDERS)
def test_an_op_is_audited_from_its_description(pattern, body, verdict, tmp_path):
    names = ", ".join(name for name in ("x", "y", "v", "i", "op") if name in pattern.translate(_PUNCTUATION).split())
    rank = 0 if "." in pattern else 1
    result = audited(tmp_path, f'@folder("{pattern}", max_rank={rank})\ndef f({names}):\n    {body}')
    assert result.verdict == verdict, result.reason


_PUNCTUATION = str.maketrans("(),;", "    ")


def test_each_described_op_has_a_pattern():
    names = [name for found in all_descriptions() for name in found.names if "*" not in name]
    assert len(names) > 150
    assert [named_op(name).op for name in names] == names


def test_an_op_that_cannot_be_drawn_is_unsupported_in_an_audit_and_works_in_opt(tmp_path):
    source = '@folder("op = affine.linearize_index(x)")\ndef f(x):\n    return x'
    assert audited(tmp_path, source).verdict == "unsupported"
    program = function("(%i: index) -> index", "%r = affine.linearize_index [%i] by (4) : index", "return %r")
    assert "linearize" not in rewritten(program, rule_from(tmp_path, source)).text


def test_a_walk_up_the_producers_says_how_deep_it_went(tmp_path):
    source = """
        @folder("op = dim(x)", max_rank=1)
        def f(x, op):
            depth = 0
            while isinstance(x, Cast):
                x, depth = x.source, depth + 1
            return x.dim(op.position) + int(depth == {})
        """
    assert audited(tmp_path, source.format(2)).verdict == "refuted"
    assert "chains of up to 2 further producers" in audited(tmp_path, source.format(3)).reason


@pytest.mark.parametrize(("guard", "verdict"), [("not op.results[0].is_used", "proved"), ("True", "crashed")])
def test_only_a_result_without_a_use_may_be_left_out(guard, verdict, tmp_path):
    source = f"""
        @folder("op = linalg.generic(outs=[a, b], inputs=[])", max_rank=0)
        def f(op):
            require({guard})
            return [None, op.clone().results[1]]
        """
    result = audited(tmp_path, source)
    assert result.verdict == verdict, result.reason


SIZES = [None, None, 0, 1, 1, 2, 4]


def _random_op(kind, random):
    def shape(rank):
        return [random.choice(SIZES) for _ in range(rank)]

    def near(sizes):
        return [random.choice(SIZES) if random.random() < 0.2 else size for size in sizes]

    def value(sizes):
        return Value(Shape(sizes), as_element("f32"))

    def entries(sizes):
        return [Index() if size is None else size for size in sizes]

    big = shape(rank := random.randint(1, 3))
    x, order = value(big), random.sample(range(rank), rank)
    match kind:
        case "cast":
            return x.cast(near(big) + [1] * (random.random() < 0.1))
        case "expand":
            groups = random_groups(random, rank) if random.random() < 0.8 else []
            sizes = [None if None in (part := [big[at] for at in group]) else math.prod(part) for group in groups]
            return value(near(sizes)).expand_shape(groups, entries(big))
        case "extract" | "insert":
            offsets, strides = ([random.choice(own) for _ in big] for own in ([None, 0, 0, 1, -1], [None, 1, 2, 0, -1]))
            window = entries(offsets), entries(sizes := shape(rank)), entries(strides)
            part = near([size for size in sizes if size != 1 or random.random() < 0.5])
            return x.extract_slice(*window) if kind == "extract" else value(part).insert_slice(x, *window)
        case "generic":
            read = random.sample(range(rank), random.randint(0, rank))
            return generic([value(shape(len(read)))], x, [read, order], lambda inputs, *_: inputs[0])
        case "transpose":
            return linalg.transpose(x, value(near([big[dim] for dim in order])), order)
        case "convolution":
            return linalg.conv_1d(*(value(shape(1)) for _ in range(3)))
        case "pad":
            low, high = (entries(random.choice([None, 0, 0, 1]) for _ in big) for _ in range(2))
            return tensor.pad(x, low, high, constant(0, "f32"), shape=near(big))
        case "concat":
            return tensor.concat(
                order[0], [x, value(near(big))], shape=near(big[: order[0]] + shape(1) + big[order[0] + 1 :])
            )
    tile, padding = random.choice([None, 1, 2]), random.choice([None, constant(0, "f32")])
    packed = [*near(big[: order[0]] + shape(1) + big[order[0] + 1 :]), *near([tile])]
    # Here the bundled verifier would divide by 0.
    packed[order[0]] = packed[order[0]] or (None if tile is None and padding is None else 0)
    return linalg.pack(x, value(packed), order[:1], entries([tile]), range(rank), padding)


@pytest.mark.parametrize(
    "kind", ["cast", "expand", "extract", "insert", "generic", "transpose", "convolution", "pad", "concat", "pack"]
)
def test_a_new_op_verifies_where_mlir_says_so(kind):
    random, seen = Random(kind), Counter()
    for _ in range(120):
        with term_scope():
            new = _random_op(kind, random)
            program = ConcreteLowering().before([new])
            is_valid = verifies(program)
            assert bool(new.verifies) == is_valid, readable(program)
            seen[is_valid] += 1
    assert min(seen[True], seen[False]) > 7
