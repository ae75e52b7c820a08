"""The semantics of each op with conditions against the interpreter's, on small inputs at the edge of being defined."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, term_scope
from prover.interpreter import function as interpreter
from prover.interpreter.machine import Monitor
from prover.interpreter.values import UndefinedError, element_of, every_index, shape_of
from prover.ir.types import INDEX, static_shape
from prover.refinement.prove.fold_lemmas import unroll_folds
from prover.refinement.search.inputs import counting
from prover.semantics import function as semantics
from prover.semantics.frame import Condition
from prover.semantics.reading import Reading
from tests.support import function, generic, read_function

S, V, M, T = (f"tensor<{'?x' * rank}i32>" for rank in range(4))
TYPES = {"u": V, "v": V, "m": M, "n": M, "t": T, "s": S, "e": "i32", "p": "i1"} | dict.fromkeys("ijkl", "index")
CHECKED = "^bb0(%at: index): %r = tensor.extract %v[%at] : tensor<?xi32>\ntensor.yield %r : i32"
ADD = ("%r = arith.addi %in0, %out0 : i32", "yield %r")
# On counting data, the running value reaches 0 with the last of two iterations.
COUNT_DOWN = ("%unused = arith.divui %in0, %out0 : i32", "%r = arith.subi %out0, %in0 : i32", "yield %r")


def linalg(maps, *body, ins=(f"%u: {V}",), outs=(f"%v: {V}",)):
    return generic("%x", maps, ins, outs, *body).removeprefix("%x = ")


# The arguments, named as in TYPES, the type of the result, and the ops. The last one gives the result.
OPS = [
    ("uij", M, f"tensor.expand_shape %u [[0, 1]] output_shape [%i, %j] : {V} into {M}"),
    ("si", V, f"tensor.expand_shape %s [] output_shape [%i] : {S} into {V}"),
    ("m", S, f"tensor.collapse_shape %m [] : {M} into {S}"),
    (
        "uij",
        M,
        "%h = tensor.from_elements %i, %j : tensor<2xindex>",
        f"tensor.reshape %u(%h) : ({V}, tensor<2xindex>) -> {M}",
    ),
    ("u", "tensor<2xi32>", f"tensor.cast %u : {V} to tensor<2xi32>"),
    ("mi", "index", f"tensor.dim %m, %i : {M}"),
    ("i", V, f"tensor.empty(%i) : {V}"),
    ("ei", V, f"tensor.splat %e[%i] : {V}"),
    ("vi", V, f"tensor.generate %i {{ {CHECKED} }} : {V}"),
    ("mij", "i32", f"tensor.extract %m[%i, %j] : {M}"),
    ("uei", V, f"tensor.insert %e into %u[%i] : {V}"),
    ("uijk", V, f"tensor.extract_slice %u[%i] [%j] [%k] : {V} to {V}"),
    ("uvijk", V, f"tensor.insert_slice %u into %v[%i] [%j] [%k] : {V} into {V}"),
    ("uvi", V, f"tensor.insert_slice %u into %v[0] [%i] [2] : {V} into {V}"),
    ("mnijk", M, f"tensor.insert_slice %m into %n[0, 0] [%i, %j] [%k, 1] : {M} into {M}"),
    ("uvij", V, f"tensor.pad %u low[%i] high[%j] {{ {CHECKED} }} : {V} to {V}"),
    ("mn", M, f"tensor.concat dim(1) %m, %n : ({M}, {M}) -> {M}"),
    ("umi", M, f"linalg.pack %u inner_dims_pos = [0] inner_tiles = [%i] into %m : {V} -> {M}"),
    ("umie", M, f"linalg.pack %u padding_value(%e : i32) inner_dims_pos = [0] inner_tiles = [%i] into %m : {V} -> {M}"),
    (
        "tmi",
        M,
        f"linalg.unpack %t outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [%i] into %m : {T} -> {M}",
    ),
    ("uv", V, linalg("(i) -> (i); (i) -> (i)", *ADD)),
    ("uv", V, linalg("(i) -> (2 * i - 1); (i) -> (i)", *ADD)),
    ("uv", V, linalg("(i) -> (2 - i); (i) -> (i)", *ADD)),
    ("uv", V, linalg("(i) -> (i floordiv 2); (i) -> (i)", *ADD)),
    ("mv", V, linalg("(i, j) -> (i, j); (i, j) -> (i + j)", *ADD, ins=[f"%m: {M}"])),
    ("mv", V, linalg("(i, j) -> (i, j); (i, j) -> (2 * i - j + 1)", *ADD, ins=[f"%m: {M}"])),
    ("mv", V, linalg("(i, j) -> (i, j); (i, j) -> (i)", "yield %in0", ins=[f"%m: {M}"])),
    ("um", M, linalg("(i) -> (i); (i) -> (i, i)", *ADD, outs=[f"%m: {M}"])),
    ("us", S, linalg("(i) -> (i); (i) -> ()", "%r = arith.divui %in0, %out0 : i32", "yield %r", outs=[f"%s: {S}"])),
    ("us", S, linalg("(i) -> (i); (i) -> ()", *COUNT_DOWN, outs=[f"%s: {S}"])),
    ("uv", V, f"arith.addi %u, %v : {V}"),
    ("uv", V, f"%h = arith.divui %u, %v : {V}", f"arith.divui %u, %h : {V}"),
    ("puv", V, f"arith.select %p, %u, %v : {V}"),
    (
        "puie",
        "i32",
        f"scf.if %p -> i32 {{ %r = tensor.extract %u[%i] : {V}\nscf.yield %r : i32 }} else {{ scf.yield %e : i32 }}",
    ),
    ("ij", "index", "affine.apply affine_map<(d)[s] -> (d mod s + d ceildiv s)>(%i)[%j]"),
    (
        "ij",
        "index",
        "%one = arith.constant 1 : index",
        "%h = arith.maxsi %j, %one : index",
        "affine.apply affine_map<(d)[s] -> (d floordiv s)>(%i)[%h]",
    ),
    ("ij", "index", "%h = math.ipowi %i, %j : index", "arith.addi %i, %j : index"),
    (
        "ijkl",
        "index",
        "%h = affine.apply affine_map<(d) -> (d - 4)>(%i)",
        "affine.linearize_index disjoint [%h, %j] by (%k, %l) : index",
    ),
    ("ij", "index", "affine.max affine_map<(d)[s] -> (d, s)>(%i)[%j]"),
    ("ijk", "index", "affine.linearize_index [%i, %j] by (%k) : index"),
    ("ijkl", "index", "affine.linearize_index disjoint [%i, %j] by (%k, %l) : index"),
    ("ij", "index", "%h:2 = affine.delinearize_index %i into (%j) : index, index", "arith.subi %h#0, %h#1 : index"),
    (
        "ijk",
        "index",
        "%h:2 = affine.delinearize_index %i into (%j, %k) : index, index",
        "arith.subi %h#0, %h#1 : index",
    ),
]


def by_interpreter(program, input_):
    with suppress(UndefinedError):
        (result,) = interpreter.run(program, [datum.for_interpreter() for datum in input_], Monitor())
        return shape_of(result), [element_of(result, index) for index in every_index(shape_of(result))]


def is_true(condition):
    settled = unroll_folds(condition, Facts(), 1000)[0]
    assert settled in (logic.TRUE, logic.FALSE)
    return settled is logic.TRUE


def all_hold(requirements):
    return all(
        is_true(found.holds)
        if isinstance(found, Condition)
        else all(all_hold(found.visit(point, found.facts)) for point in points(found.sizes))
        for found in requirements
        if is_true(found.guard)
    )


def points(sizes):
    return ([Poly.of(at) for at in index] for index in every_index([size.constant for size in sizes]))


def assert_agreement(program, input_):
    expected = by_interpreter(program, input_)
    run = semantics.run(program, [datum.for_semantics() for datum in input_], Reading(is_before=False), Facts())
    assert all_hold(run.requirements) == (expected is not None), input_
    if expected:
        (result,), (shape, elements) = run.results, expected
        assert tuple(size.constant for size in result.shape) == shape, input_
        for point, wanted in zip(points(result.shape), elements, strict=True):
            found = result.at(point, run.facts)
            assert is_true(found.poison) == (wanted is None), input_
            assert wanted is None or is_true(logic.equal(found.value, wanted)), input_


def as_input(types, numbers):
    """The numbers are the dims, then the indices and conditions."""
    rest = iter(numbers)
    shapes = [tuple(max(next(rest) or 0, 0) for _ in static_shape(type_)) for type_ in types]
    data = list(counting(types, shapes))
    for at, value in zip((at for at, type_ in enumerate(types) if str(type_) in ("index", "i1")), rest, strict=True):
        data[at] = replace(data[at], pattern=(value if types[at] == INDEX else value and -(value % 2),))
    return data


@pytest.mark.parametrize("case", OPS, ids=[f"{at}-{case[-1].split()[0]}" for at, case in enumerate(OPS)])
def test_an_op_is_defined_where_the_interpreter_says_and_gives_the_same(case):
    names, result, *ops, last = case
    signature = f"({', '.join(f'%{name}: {TYPES[name]}' for name in names)}) -> {result}"
    program, generator = read_function(function(signature, *ops, f"%x = {last}", "return %x")), random.Random(0)
    types = [argument.type for argument in program.body.arguments]
    count = sum(len(static_shape(type_)) + (str(type_) in ("index", "i1")) for type_ in types)
    guesses = dict.fromkeys(tuple(generator.choices(range(-1, 4), (1, 3, 4, 4, 3), k=count)) for _ in range(400))
    defined = [guess for guess in guesses if by_interpreter(program, as_input(types, guess))][:10]
    assert defined
    near = {
        (*guess[:at], other, *guess[at + 1 :]): None
        for guess in defined
        for at in range(count)
        for other in (guess[at] - 1, guess[at], guess[at] + 1, -guess[at], None)
    }
    with term_scope():
        for numbers in dict.fromkeys([*near, *list(guesses)[:40], (-1,) * count]):
            assert_agreement(program, as_input(types, numbers))
