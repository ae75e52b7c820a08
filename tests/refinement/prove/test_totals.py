"""Commutative reductions that are cut, padded, nested and reordered."""

import itertools
import random

import pytest

from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import Tensor
from tests.refinement.prove.test_fastmath import is_quickly_proved
from tests.support import assert_verdict, function, generic, read_function

# The element type, the combiner, its neutral element, and a value that is not neutral.
COMBINERS = [
    ("i32", "addi", "0", "1"),
    ("i32", "muli", "1", "0"),
    ("i8", "maxsi", "-128", "0"),
    ("i8", "minui", "255", "127"),
    ("i32", "andi", "-1", "0"),
    ("i32", "xori", "0", "1"),
    ("i1", "ori", "0", "1"),
    ("f32", "maximumf", "0xFF800000", "0.0"),
    ("f32", "addf", "0.0", "1.0"),
    ("f32", "mulf", "1.0", "0.0"),
]


class Program:
    """Builds a function that reduces all of `%x` onto `%acc`."""

    def __init__(self, element, combiner, shape="?", flags=""):
        self.element, self.combiner, self.shape, self.flags = element, combiner, shape, flags
        self.lines = [f"%c{n} = arith.constant {n} : index" for n in range(5)]
        self.lines += [f"%n = tensor.dim %x, %c0 : {self.type(shape)}"]

    def type(self, shape):
        return f"tensor<{shape}{'x' * bool(shape)}{self.element}>"

    def add(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def constant(self, value):
        return self.add(f"arith.constant {value} : {self.element}")

    def reduce(self, source, shape, start, read="i", kept="", kept_shape=""):
        loops, step = ", ".join(sorted(read)), f"%s = arith.{self.combiner} %in0, %out0 {self.flags} : {self.element}"
        maps = f"({loops}) -> ({', '.join(read)}); ({loops}) -> ({kept})"
        operands = [f"{source}: {self.type(shape)}"], [f"{start}: {self.type(kept_shape)}"]
        return self.add(generic("", maps, *operands, step, "yield %s").removeprefix(" = "))

    def slice(self, offset, size, stride=1):
        return self.add(
            f"tensor.extract_slice %x[{offset}] [{size}] [{stride}] : {self.type(self.shape)} to {self.type('?')}"
        )

    def padded(self, value, low, high):
        body = f"^bb0(%i: index): tensor.yield {self.constant(value)} : {self.element}"
        return self.add(f"tensor.pad %x low[{low}] high[{high}] {{ {body} }} : {self.type('?')} to {self.type('?')}")

    def returning(self, result):
        signature = f"(%x: {self.type(self.shape)}, %acc: {self.type('')}) -> {self.type('')}"
        return function(signature, *self.lines, f"return {result}")


def plain(program, filler=None):
    return program.returning(program.reduce("%x", program.shape, "%acc"))


def padded(program, filler):
    return program.returning(program.reduce(program.padded(filler, 3, "%n"), "?", "%acc"))


def split_into_lanes(program, filler):
    """Pads to whole tiles of 4, reduces across the tiles, and then the 4 partial results."""
    tiles = program.add("affine.apply affine_map<(n) -> (n ceildiv 4)>(%n)")
    empty = program.add(f"tensor.empty({tiles}) : {program.type('?x4')}")
    padding = f"padding_value({program.constant(filler)} : {program.element})"
    types = f"{program.type('?')} -> {program.type('?x4')}"
    packed = program.add(f"linalg.pack %x {padding} inner_dims_pos = [0] inner_tiles = [4] into {empty} : {types}")
    start = program.add(f"tensor.splat {program.constant(filler)} : {program.type('4')}")
    lanes = program.reduce(packed, "?x4", start, read="ij", kept="j", kept_shape="4")
    return program.returning(program.reduce(lanes, "4", "%acc"))


def start_added_afterwards(program, filler):
    start = program.add(f"tensor.splat {program.constant(filler)} : {program.type('')}")
    total = program.reduce("%x", "?", start)
    return program.returning(
        program.add(f"arith.{program.combiner} %acc, {total} {program.flags} : {program.type('')}")
    )


@pytest.mark.parametrize("rewrite", [padded, split_into_lanes, start_added_afterwards])
@pytest.mark.parametrize(("element", "combiner", "neutral", "other"), COMBINERS)
def test_only_a_neutral_element_may_be_added(rewrite, element, combiner, neutral, other):
    # Of an empty tensor, a reduction gives its start with the very bits that it has, even those of a NaN.
    legality = {"reassoc": combiner in ("addf", "mulf"), "nonempty": combiner == "maximumf"}
    before = plain(Program(element, combiner))
    assert is_quickly_proved(before, rewrite(Program(element, combiner), neutral), **legality)
    if rewrite is not start_added_afterwards and (element, combiner) != ("i32", "addi"):
        return
    options = {f"assume_{name}": value for name, value in legality.items()}
    assert_verdict("refuted", before, rewrite(Program(element, combiner), other), **options)


@pytest.mark.parametrize(
    ("before", "after", "is_legal"),
    [
        ("reassoc,nsz", "", True),
        ("reassoc,nsz", "reassoc,nsz", True),
        ("reassoc", "reassoc", False),
        ("nsz", "nsz", False),
        ("", "reassoc,nsz", False),
        ("reassoc,nsz", "reassoc,nsz,ninf,nnan", False),
        ("fast", "", True),
    ],
)
def test_a_float_sum_is_regrouped_only_as_its_own_flags_permit(before, after, is_legal):
    before, after = (Program("f32", "addf", flags=f"fastmath<{flags or 'none'}>") for flags in (before, after))
    assert is_quickly_proved(plain(before), start_added_afterwards(after, "0.0")) == is_legal


def test_a_fast_sum_may_be_split():
    before, after = (Program("f32", "addf", flags="fastmath<reassoc,nsz>") for _ in range(2))
    result = assert_verdict("proved", plain(before), split_into_lanes(after, "0.0"), assume_nonempty=True)
    assert result.assumes == ("nonempty",)


def test_a_sum_that_may_overflow_to_poison_keeps_its_order():
    before, after = (Program("i8", "addi", flags="overflow<nsw>") for _ in range(2))
    assert_verdict("refuted", plain(before), start_added_afterwards(after, "0"))


@pytest.mark.parametrize(("element", "combiner"), [row[:2] for row in COMBINERS])
def test_a_short_reduction_is_its_operands_in_any_order(element, combiner):
    def written_out(positions):
        program = Program(element, combiner, shape="4")
        total = program.add(f"tensor.extract %acc[] : {program.type('')}")
        for at in positions:
            operand = program.add(f"tensor.extract %x[%c{at}] : {program.type('4')}")
            total = program.add(f"arith.{combiner} {operand}, {total} : {element}")
        return program.returning(program.add(f"tensor.splat {total} : {program.type('')}"))

    before = plain(Program(element, combiner, shape="4"))
    assert is_quickly_proved(before, written_out([2, 0, 3, 1]), reassoc=True)
    assert_verdict("refuted", before, written_out([2, 0, 3, 3]), assume_reassoc=True)


def test_the_neutral_element_of_a_narrow_maximum_counts_in_a_wider_one():
    def widened(floor):
        program = Program("i8", "maxsi")
        total = program.add(f"tensor.extract {program.reduce('%x', '?', '%acc')}[] : tensor<i8>")
        wide = program.add(f"arith.extsi {total} : i8 to i32")
        wide = program.add(f"arith.addi {wide}, {wide} : i32")
        wide = program.add(f"arith.maxsi {wide}, {program.add(f'arith.constant {floor} : i32')} : i32")
        return program.returning(
            program.add(f"tensor.splat {program.add(f'arith.trunci {wide} : i32 to i8')} : tensor<i8>")
        )

    assert not is_quickly_proved(widened(-128), widened(-1000))


def in_parts(combiner, parts):
    """Each part is an offset and a size, in terms of the length `n`."""
    program, total = Program("i32", combiner), "%acc"
    for part in parts:
        offset, size = (program.add(f"affine.apply affine_map<(n) -> ({expr})>(%n)") for expr in part)
        total = program.reduce(program.slice(offset, size), "?", total)
    return program.returning(total)


def result_of(text, elements):
    (result,) = run(
        read_function(text), [Tensor([len(elements)], lambda at: elements[at[0]]), Tensor([], lambda _: 1)], Monitor()
    )
    return result[()]


@pytest.mark.parametrize("seed", range(6))
def test_parts_are_proved_exactly_if_running_them_gives_the_whole(seed):
    generator = random.Random(seed)
    cuts = ["0", "n floordiv 4", "n floordiv 2", "n"]
    spans = list(itertools.pairwise(cuts))
    if seed % 2:
        spans[generator.randrange(3)] = generator.choice(list(itertools.combinations(cuts, 2)))
    generator.shuffle(spans)
    parts = in_parts("addi", [(start, f"{end} - {start}") for start, end in spans])
    whole = plain(Program("i32", "addi"))
    elements = [3**power for power in range(9)]
    agrees = result_of(whole, elements) == result_of(parts, elements)
    assert is_quickly_proved(whole, parts) == agrees
    assert is_quickly_proved(parts, whole) == agrees
