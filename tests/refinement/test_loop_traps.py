"""Wrong rewrites of loops that only a side condition of some rule keeps from being proved."""

import pytest

from prover.algebra.terms import term_scope
from prover.refinement.loops.reading import with_loops
from prover.refinement.obligations import Problem
from prover.refinement.prove.proof import Prover
from prover.refinement.smt.solver import Solver
from prover.semantics.reading import Reading
from tests.support import assert_verdict, function, read_function

CONSTANTS = """%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32"""
ROW = "tensor<?xi32>"


def is_proved(before, after):
    """By the rules alone. `check` runs a few inputs first, and those would hide a rule that is wrong."""
    before, after, solver = read_function(before), read_function(after), Solver(60, None)
    with term_scope():
        problem = Problem(before, after, with_loops(Reading(True), after, solver))
        return all(Prover(solver, thorough=False).prove(each.goal, each.facts) for each in problem.obligations())


def four_loops(position):
    """A map, around a sum, around a loop that reads what it has written, around a fold."""
    body = f"""%size = tensor.dim %y, %c0 : {ROW}
    %r = scf.for %p = %c0 to %size step %c1 iter_args(%out = %y) -> ({ROW}) {{
      %start = tensor.extract %y[%p] : {ROW}
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %start) -> (i32) {{
        %t = scf.for %j = %c0 to %m step %c1 iter_args(%u = %x) -> ({ROW}) {{
          %hash = scf.for %k = %c0 to %n step %c1 iter_args(%h = %zero) -> (i32) {{
            %element = tensor.extract %u[{position}] : {ROW}
            %square = arith.muli %h, %h : i32
            %next = arith.addi %square, %element : i32
            scf.yield %next : i32
          }}
          %v = tensor.insert %hash into %u[%j] : {ROW}
          scf.yield %v : {ROW}
        }}
        %first = tensor.extract %t[%c0] : {ROW}
        %more = arith.addi %total, %first : i32
        scf.yield %more : i32
      }}
      %written = tensor.insert %sum into %out[%p] : {ROW}
      scf.yield %written : {ROW}
    }}"""
    return function(f"(%x: {ROW}, %y: {ROW}, %n: index, %m: index) -> {ROW}", CONSTANTS, body, "return %r")


def test_a_fold_inside_a_recurrence_does_not_capture_the_loop_around_it():
    assert is_proved(four_loops("%i"), four_loops("%i"))
    assert not is_proved(four_loops("%k"), four_loops("%i"))


@pytest.mark.parametrize(("value", "verdict"), [("false", "refuted"), ("true", "proved")])
def test_a_counter_that_equals_the_induction_variable_still_changes(value, verdict):
    body = f"""%zeros = tensor.splat %zero[%n] : {ROW}
    %t, %last = scf.for %i = %c0 to %n step %c1 iter_args(%u = %zeros, %count = %c0) -> ({ROW}, index) {{
      %same = arith.cmpi eq, %i, %count : index
      cf.assert %same, "in step"
      %v = tensor.insert %one into %u[%i] : {ROW}
      %next = arith.addi %count, %c1 : index
      scf.yield %v, %next : {ROW}, index
    }}
    %a = tensor.extract %t[%c0] : {ROW}
    %b = tensor.extract %t[%c1] : {ROW}
    %sum = arith.addi %a, %b : i32
    %r = arith.cmpi sgt, %sum, %one : i32"""
    before = function("(%n: index) -> i1", CONSTANTS, body, "return %r")
    assert_verdict(verdict, before, function("(%n: index) -> i1", f"%r = arith.constant {value}", "return %r"))


def test_what_one_iteration_asserts_is_not_known_of_an_earlier_one():
    pair, signature = "tensor<2xi32>", "(%x: tensor<2xi32>, %n: index) -> i32"
    third = "%c2 = arith.constant 2 : index"
    body = f"""%t, %r = scf.for %i = %c0 to %n step %c1 iter_args(%u = %x, %seen = %zero) -> ({pair}, i32) {{
      %first = tensor.extract %u[%c0] : {pair}
      %second = tensor.extract %u[%c1] : {pair}
      %is_natural = arith.cmpi sge, %first, %zero : i32
      %is_third = arith.cmpi eq, %i, %c2 : index
      scf.if %is_third {{ cf.assert %is_natural, "not negative" }}
      %flag = arith.select %is_natural, %one, %zero : i32
      %v = tensor.from_elements %second, %flag : {pair}
      %kept = arith.select %is_third, %first, %seen : i32
      scf.yield %v, %kept : {pair}, i32
    }}"""
    before = function(signature, CONSTANTS, third, body, "return %r")

    def after(value):
        start = f"%start = tensor.extract %x[%c0] : {pair}\n%is_natural = arith.cmpi sge, %start, %zero : i32"
        runs = "%flag = arith.select %is_natural, %one, %zero : i32\n%runs = arith.cmpi sgt, %n, %c2 : index"
        return function(
            signature, CONSTANTS, third, start, runs, f"%r = arith.select %runs, {value}, %zero : i32", "return %r"
        )

    assert is_proved(before, after("%flag"))
    assert not is_proved(before, after("%one"))


def test_an_assertion_is_assumed_although_no_rule_looks_at_its_loop():
    nest = """%c9 = arith.constant 9 : index
    scf.for %i = %c0 to %c9 step %c1 {
      %odd = affine.apply affine_map<(i) -> (i mod 2)>(%i)
      scf.for %j = %c0 to %odd step %c1 {
        scf.for %k = %c0 to %c9 step %c1 { cf.assert %c, "it holds" }
      }
    }"""
    before, after = (function("(%c: i1) -> i1", CONSTANTS, body, "return %c") for body in (nest, ""))
    assert list(assert_verdict("proved", before, after).assumes) == ["asserts-hold"]
