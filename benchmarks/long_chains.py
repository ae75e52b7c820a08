"""Chains in which each step uses the last value twice. Written out as trees, they would double at every step."""

_V, _M = "tensor<?xi32>", "tensor<?x?xi32>"
_MAP = "affine_map<(i) -> (i)>"


def _generic(*body: str) -> str:
    return (
        f'NEXT = linalg.generic {{indexing_maps = [{_MAP}, {_MAP}, {_MAP}, {_MAP}], iterator_types = ["parallel"]}} '
        f"ins(LAST, LAST, %y : {_V}, {_V}, {_V}) outs(%x : {_V}) {{\n^bb0(%a: i32, %b: i32, %c: i32, %o: i32):\n"
        + "\n".join(body)
        + f"\nlinalg.yield %r : i32 }} -> {_V}"
    )


def _two_ops(first: str, second: str, type_: str) -> tuple[str, str]:
    return type_, f"NEXTa = arith.{first} LAST, %y : {type_}\nNEXT = arith.{second} NEXTa, LAST : {type_}"


# The type of the value, and one step from LAST to NEXT. %x and %y have that type, %n is an index and %p an i1.
STEPS: dict[str, tuple[str, str]] = {
    "sums": _two_ops("addi", "addi", "i32"),
    "products": _two_ops("addi", "muli", "i32"),
    "index products": _two_ops("addi", "muli", "index"),
    "bits": _two_ops("addi", "xori", "i32"),
    "maxima": _two_ops("addi", "maxsi", "i32"),
    "divisions": _two_ops("ori", "divsi", "i32"),
    "floats": _two_ops("mulf", "addf", "f32"),
    "float maxima": _two_ops("addf", "maximumf", "f32"),
    "tensors": _two_ops("mulf", "addf", "tensor<?x?xf32>"),
    "tensor divisions": _two_ops("divsi", "addi", _V),
    "generics": (_V, _generic("%s = arith.addi %a, %c : i32", "%r = arith.muli %s, %b : i32")),
    "generics that divide": (_V, _generic("%s = arith.divsi %a, %c : i32", "%r = arith.addi %s, %b : i32")),
    "generics that divide by the last": (_V, _generic("%s = arith.divsi %c, %a : i32", "%r = arith.addi %s, %b : i32")),
    "transposes": (
        _M,
        f"NEXTa = linalg.transpose ins(LAST : {_M}) outs(%x : {_M}) permutation = [1, 0]\n"
        f"NEXT = arith.xori NEXTa, LAST : {_M}",
    ),
    "inserts": (
        _V,
        f"NEXTa = tensor.extract_slice LAST[0] [%n] [1] : {_V} to {_V}\nNEXTb = arith.xori NEXTa, %y : {_V}\n"
        f"NEXT = tensor.insert_slice NEXTb into LAST[0] [%n] [1] : {_V} into {_V}",
    ),
    "branches": (
        _V,
        f"NEXT = scf.if %p -> {_V} {{ %s = arith.xori LAST, %y : {_V}\nscf.yield %s : {_V} }}\n"
        f"else {{ %s = arith.andi LAST, %y : {_V}\nscf.yield %s : {_V} }}",
    ),
    "matmuls": (
        _M,
        f"NEXTa = linalg.matmul ins(LAST, %y : {_M}, {_M}) outs(%x : {_M}) -> {_M}\n"
        f"NEXT = arith.xori NEXTa, LAST : {_M}",
    ),
    "reductions": (
        _V,
        f"NEXTa = tensor.from_elements %zero : tensor<i32>\n"
        f"NEXTb = linalg.reduce {{ arith.addi }} ins(LAST : {_V}) outs(NEXTa : tensor<i32>) dimensions = [0]\n"
        f"NEXTc = linalg.broadcast ins(NEXTb : tensor<i32>) outs(%x : {_V}) dimensions = [0]\n"
        f"NEXT = arith.xori NEXTc, LAST : {_V}",
    ),
}


def long_chain(name: str, steps: int, result: str = "") -> str:
    """It returns the last value, unless `result` names another."""
    type_, step = STEPS[name]
    values = ["%x", *(f"%v{number}" for number in range(steps))]
    return "\n".join(
        [
            f"func.func @f(%x: {type_}, %y: {type_}, %n: index, %p: i1) -> {type_} {{",
            "%zero = arith.constant 0 : i32",
            *(step.replace("LAST", values[at]).replace("NEXT", values[at + 1]) for at in range(steps)),
            f"return {result or values[-1]} : {type_}",
            "}",
        ]
    )
