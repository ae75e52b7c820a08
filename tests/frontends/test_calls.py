import pytest

from prover.ir import limits
from tests.frontends.programs import call, module, scalar
from tests.frontends.verdicts import results, verdicts
from tests.support import assert_verdict, function

CALLER = scalar(call("%r", "@g", "%x", "%y"), "%r")
SUBTRACTS = scalar("%r = arith.subi %x, %y : i32", "%r")


def callee(op, name="private @g"):
    return scalar(f"%r = arith.{op} %x, %y : i32", "%r", name=name)


def test_a_call_means_its_callee():
    assert_verdict("proved", module(callee("subi"), CALLER), SUBTRACTS)
    assert_verdict("refuted", module(callee("addi"), CALLER), SUBTRACTS)


def test_a_fault_in_a_private_callee_shows_in_its_caller_alone():
    assert verdicts(module(callee("subi"), CALLER), module(callee("addi"), CALLER)) == {"f": "refuted"}


def test_two_calls_of_one_callee_have_their_own_values():
    twice = scalar(call("%a", "@g", "%x", "%y"), call("%b", "@g", "%y", "%x"), "%r = arith.addi %a, %b : i32", "%r")
    assert_verdict("proved", module(callee("subi"), twice), scalar("%r = arith.constant 0 : i32", "%r"))


def test_a_callee_that_is_undefined_counts_although_its_result_is_not_used():
    assert_verdict("refuted", scalar("%x"), module(callee("divui"), scalar(call("%r", "@g", "%x", "%y"), "%x")))


@pytest.mark.parametrize("name", ["@g", "nested @g"])
def test_a_callee_that_others_can_call_is_also_checked_on_its_own(name):
    caller = scalar(call("%r", "@g", "%x", "%x"), "%r")
    found = verdicts(module(callee("subi", name), caller), module(callee("xori", name), caller))
    assert found == {"g": "refuted", "f": "proved"}


def test_a_private_function_that_no_verdict_covers_is_checked_on_its_own():
    dropped = CALLER.replace("@f", "private @dropped")
    assert verdicts(module(callee("subi"), dropped), callee("addi")) == {"g": "refuted"}
    caller, entry = scalar(call("%r", "@g", "%x", "%x"), "%r"), '"my.entry"() {function = @g} : () -> ()'
    assert verdicts(module(entry, callee("subi"), caller), module(entry, callee("xori"), caller))["g"] == "refuted"


def test_a_callee_is_that_of_the_callers_own_module():
    def program(inner):
        return module(callee("subi"), "module @m {", callee(inner), CALLER, "}")

    assert verdicts(program("subi"), program("addi")) == {"g": "proved", "m::f": "refuted"}


def test_recursion_is_an_unknown_op_whose_callee_must_not_change():
    def program(op):
        recursive = scalar(f"%z = arith.{op} %x, %y : i32", call("%r", "@g", "%z", "%y"), "%r", name="private @g")
        return module(recursive, CALLER)

    assert "recursive" in assert_verdict("unsupported", program("addi"), program("subi")).reason
    assert_verdict("proved", program("addi"), program("addi"))


def test_calls_that_double_at_each_level_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_OPS", 500)

    def level(at):
        calls = call("%a", f"@g{at + 1}", "%x", "%y"), call("%r", f"@g{at + 1}", "%a", "%y")
        return scalar(*calls, "%r", name=f"private @g{at}" if at else "@f")

    text = module(*map(level, range(40)), callee("addi", "private @g40"))
    assert "past the limit" in results(text, SUBTRACTS)[0].reason


@pytest.mark.parametrize(
    "edit",
    [
        ("private @g(%x: i32", "private @g(%x: i32 {llvm.range = #llvm.constant_range<i32, 0, 9>}"),
        ("@g(%x, %y) :", "@g(%x, %y) {my.promise} :"),
    ],
)
def test_a_promise_on_a_call_or_a_callee_is_not_lost(edit):
    plain = module(callee("subi"), CALLER)
    assert "promise" in assert_verdict("unsupported", plain, plain.replace(*edit)).reason


def test_a_callees_stack_does_not_outlive_it():
    def program(allocation):
        made = function("() -> memref<i32>", f"%m = memref.{allocation}() : memref<i32>", "return %m")
        uses = ("%m = func.call @g() : () -> memref<i32>", "memref.store %x, %m[] : memref<i32>")
        return module(made.replace("@f", "private @g"), scalar(*uses, "%r = memref.load %m[] : memref<i32>", "%r"))

    assert_verdict("proved", program("alloc"), scalar("%x"))
    assert_verdict("unsupported", program("alloc"), program("alloca"))


def test_a_function_that_is_only_mentioned_is_not_called():
    mentions = scalar("%r = arith.addi %x, %y {my.note = @g} : i32", "%r")
    assert verdicts(module(callee("subi"), mentions), module(callee("addi"), mentions))["g"] == "refuted"
