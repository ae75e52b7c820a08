"""Constants that look alike, and are not."""

from tests.support import assert_verdict, function

PAIR = "tensor<2xi32>"
ELIDED = f"arith.constant dense_resource<__elided__> : {PAIR}"
CALLEES = "".join(f"func.func private @{name}() -> {PAIR} {{\n%c = {ELIDED}\nreturn %c : {PAIR}\n}}\n" for name in "pq")


def difference(first, second, operands):
    calls = (f"%{name} = func.call @{name}() : () -> {PAIR}" for name in (first, second))
    return CALLEES + function(f"() -> {PAIR}", *calls, f"%r = arith.subi {operands} : {PAIR}", "return %r")


def test_elided_constants_go_by_their_callees_and_not_by_the_order_of_the_calls():
    before = difference("p", "q", "%p, %q")
    assert_verdict("proved", before, difference("q", "p", "%p, %q"))
    assert_verdict("unsupported", before, difference("q", "p", "%q, %p"))


def test_elided_constants_may_be_inlined():
    inlined = function(
        f"() -> {PAIR}", f"%p = {ELIDED}", f"%q = {ELIDED}", f"%r = arith.subi %p, %q : {PAIR}", "return %r"
    )
    assert_verdict("proved", difference("p", "q", "%p, %q"), inlined)


def test_a_pointer_into_the_stack_of_a_callee_is_not_one_into_that_of_the_caller():
    room = "%one = arith.constant 1 : i32\n%p = llvm.alloca %one x i32 : (i32) -> !llvm.ptr"
    use = ("llvm.store %x, %p : i32, !llvm.ptr", "%r = llvm.load %p : !llvm.ptr -> i32", "return %r")
    callee = f"func.func private @g() -> !llvm.ptr {{\n{room}\nreturn %p : !llvm.ptr\n}}\n"
    after = callee + function("(%x: i32) -> i32", "%p = func.call @g() : () -> !llvm.ptr", *use)
    assert_verdict("unsupported", function("(%x: i32) -> i32", room, *use), after)
