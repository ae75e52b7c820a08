import pytest

from tests.frontends.programs import T, module, on_views, resources, scalar
from tests.frontends.verdicts import verdicts
from tests.support import assert_verdict, function


def unknown(result, *operands, name="my.op", rest=""):
    return f'{result} = "{name}"({", ".join(operands)}) {rest} : ({", ".join(["i32"] * len(operands))}) -> i32'


SUM, SWAPPED, DIFFERENCE = (f"%s = arith.{op} : i32" for op in ("addi %x, %y", "addi %y, %x", "subi %x, %y"))
FIRST, SECOND, DIVISION = unknown("%a", "%x"), unknown("%b", "%y"), "%q = arith.divui %x, %y : i32"
IN_A_BRANCH = ("%c = arith.cmpi eq, %x, %y : i32", "scf.if %c {", FIRST, "}", "%x")


def test_an_unknown_op_on_equal_operands_does_not_stop_a_proof():
    result = assert_verdict(
        "proved", scalar(SUM, unknown("%r", "%s"), "%r"), scalar(SWAPPED, unknown("%r", "%s"), "%r")
    )
    assert "whatever my.op may do" in result.reason
    merged = scalar(SUM, unknown("%r", "%s", "%s"), "%r")
    assert_verdict("proved", scalar(SUM, "%t = arith.addi %y, %x : i32", unknown("%r", "%s", "%t"), "%r"), merged)
    assert_verdict("proved", scalar(*IN_A_BRANCH), scalar(*IN_A_BRANCH).replace("eq, %x, %y", "eq, %y, %x"))
    assert_verdict("proved", scalar(DIVISION, FIRST, "%q"), scalar(FIRST, DIVISION, "%q"))


TRAPS = {
    "another operand": ((SUM, unknown("%r", "%s"), "%x"), (DIFFERENCE, unknown("%r", "%s"), "%x")),
    "another attribute": ((unknown("%r", rest="{a = 1}"), "%r"), (unknown("%r", rest="{a = 2}"), "%r")),
    "another property": ((unknown("%r", rest="<{a = 1}>"), "%r"), (unknown("%r", rest="<{a = 2}>"), "%r")),
    "another order": ((FIRST, SECOND, "%x"), (SECOND, FIRST, "%x")),
    "dropped": ((FIRST, "%x"), ("%x",)),
    "added": (("%x",), (FIRST, "%x")),
    "merged": ((FIRST, unknown("%b", "%x"), "%b"), (FIRST, "%a")),
    "the result of its twin": ((FIRST, unknown("%b", "%x"), "%b"), (FIRST, unknown("%b", "%x"), "%a")),
    "a wrong result beside it": ((FIRST, SUM, "%s"), (FIRST, DIFFERENCE, "%s")),
    "a division moves above it": ((FIRST, DIVISION, "%q"), (DIVISION, FIRST, "%q")),
    "its operand is right only if it returns": (
        (FIRST, "%c = arith.cmpi eq, %x, %y : i32", 'cf.assert %c, "equal"', "%x"),
        (unknown("%a", "%y"), "%x"),
    ),
    "another condition": (IN_A_BRANCH, (IN_A_BRANCH[0].replace("eq", "ule"), *IN_A_BRANCH[1:])),
    "out of its branch": (IN_A_BRANCH, (FIRST, "%x")),
    "another terminator": (
        (unknown("%r", rest='({"my.yield"(%x) {a = 1} : (i32) -> ()})'), "%r"),
        (unknown("%r", rest='({"my.yield"(%x) {a = 2} : (i32) -> ()})'), "%r"),
    ),
    "another captured value": (
        (unknown("%r", rest='({"my.yield"(%x) : (i32) -> ()})'), "%r"),
        (unknown("%r", rest='({"my.yield"(%y) : (i32) -> ()})'), "%r"),
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_any_other_difference_is_unsupported_by_name(name):
    assert "my.op" in assert_verdict("unsupported", *(scalar(*lines) for lines in TRAPS[name])).reason


@pytest.mark.parametrize(
    "program",
    [
        lambda n: module(f"#alias = {n} : i32", scalar(unknown("%r", rest="{a = #my.attr<#alias>}"), "%r")),
        lambda n: module(scalar(unknown("%r", rest="{a = dense_resource<w> : tensor<i32>}"), "%r"), resources(w=[n])),
        lambda n: module(
            scalar(f"%r = arith.constant {n} : i32", "%r", name="private @g"),
            scalar(unknown("%r", rest="{a = @g}"), "%r"),
        ),
        lambda n: scalar(f'%r = "llvm.add"(%x, %y) <{{newer = {n}}}> : (i32, i32) -> i32', "%r"),
        lambda n: scalar(f'%r = "arith.addi"(%x, %y) <{{newer = {n}}}> : (i32, i32) -> i32', "%r"),
    ],
    ids=["alias", "blob", "symbol", "dropped property", "dropped property of a modelled op"],
)
def test_an_op_is_more_than_its_text(program):
    assert verdicts(program(1), program(2))["f"] == "unsupported"


def test_an_unknown_op_may_write_any_memory():
    def program(*lines):
        return function("(%x: i32, %m: memref<i32>) -> i32", "memref.store %x, %m[] : memref<i32>", FIRST, *lines)

    loads = program("%r = memref.load %m[] : memref<i32>", "return %r")
    assert_verdict("proved", loads, loads)
    assert_verdict("unsupported", loads, program("return %x"))


def test_an_unknown_op_may_take_an_unranked_tensor():
    def program(op):
        prints = (f"%u = tensor.cast %r : {T} to tensor<*xi32>", "func.call @print(%u) : (tensor<*xi32>) -> ()")
        body = function(f"(%x: {T}) -> {T}", f"%r = arith.{op} %x, %x : {T}", *prints, "return %x")
        return module("func.func private @print(tensor<*xi32>)", body)

    assert_verdict("proved", program("subi"), program("xori"))
    assert_verdict("unsupported", program("subi"), program("addi"))


def test_an_encoding_that_both_sides_keep_says_nothing_of_the_elements():
    def program(op, encoding='"e"'):
        type_ = f"tensor<4xi32, {encoding}>"
        lines = (f"%t = tensor.splat %x : {type_}", f"%r = arith.{op} %t, %t : {type_}", "%c = index.constant 0")
        return scalar(*lines, f"%e = tensor.extract %r[%c] : {type_}", "%e")

    assert_verdict("proved", program("subi"), program("xori"))
    assert_verdict("refuted", program("subi"), program("addi"))
    assert "encoding" in assert_verdict("unsupported", program("subi"), program("subi", '"other"')).reason
    sparse = "#sparse_tensor.encoding<{map = (i) -> (i : compressed)}>"
    assert "encoding" in assert_verdict("unsupported", program("subi", sparse), program("xori", sparse)).reason


@pytest.mark.parametrize(
    ("edits", "inner", "outer"),
    [
        ({"arith.subi": "arith.xori"}, "proved", "proved"),
        ({"arith.subi": "arith.addi"}, "refuted", "refuted"),
        ({f"export %ready : {T}{{%n}}": f"export %ready : {T}{{%c1}}"}, "refuted", "refuted"),
        ({f"-> {T}{{%n}}": f"-> {T}{{%c1}}"}, "refuted", "refuted"),
        ({"wait(%wait) => ": ""}, "unsupported", "proved"),
        ({"=> %signal": "=> %wait"}, "unsupported", "unsupported"),
        ({"export %ready": "export %r"}, "unsupported", "unsupported"),
        ({"%status =": "//"}, "proved", "unsupported"),
        ({"constant -1": "constant 0"}, "proved", "unsupported"),
    ],
)
def test_buffer_views_hold_tensors_and_fences_must_stay(edits, inner, outer):
    before = on_views("subi")
    ((old, new),) = edits.items()
    assert old in before
    assert verdicts(before, before.replace(old, new)) == {"f$async": inner, "f": outer}
