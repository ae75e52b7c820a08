"""MLIR 19's `elemwise_*` and `matmul_transpose_*` as the ops that have replaced them, and its `linalg.map`.

No line moves. An op that cannot be respelled is left for the parser to complain of.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from prover.ir import syntax
from prover.ir.types import ScalarType, Type, element_type, parse_type, static_shape

_OP = re.compile(r'("?)\blinalg\.(elemwise_(?:un|bin)ary|(?:batch_)?matmul_transpose_[ab]|map)\b\1')
# Looking for these is far quicker than for the pattern.
_WORDS = ("linalg.elemwise_", "matmul_transpose_", "linalg.map")
_OPERANDS = re.compile(r"\s*(\{[^{}]*\})?\s*(?:ins\s*(\([^()]*\)))?\s*outs\s*(\([^()]*\))(\s*\{[^{}]*\})?")
_GENERIC_HEAD = re.compile(r"\s*\([^()]*\)\s*(<\{.*?\}>)?\s*(?=\(\s*\{)")
_CAST = re.compile(r"\s*\{[^{}]*\bcast\b")
_PRODUCTS = {
    "matmul_transpose_a": ("m, n, k", "k, m", "k, n", "m, n"),
    "matmul_transpose_b": ("m, n, k", "m, k", "n, k", "m, n"),
    "batch_matmul_transpose_a": ("b, m, n, k", "b, k, m", "b, k, n", "b, m, n"),
    "batch_matmul_transpose_b": ("b, m, n, k", "b, m, k", "b, n, k", "b, m, n"),
}
# On floats, on integers and on i1.
_BINARY = {
    "add": ("arith.addf", "arith.addi", "arith.ori"),
    "sub": ("arith.subf", "arith.subi", None),
    "mul": ("arith.mulf", "arith.muli", "arith.andi"),
    "div": ("arith.divf", "arith.divsi", None),
    "div_unsigned": (None, "arith.divui", None),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi"),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi"),
    "max_unsigned": ("arith.maximumf", "arith.maxui", "arith.maxui"),
    "min_unsigned": ("arith.minimumf", "arith.minui", "arith.minui"),
    "powf": ("math.powf", None, None),
}
_UNARY = {
    name: f"math.{name} %older.0" for name in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf")
} | {
    "abs": "math.absf %older.0",
    "negf": "arith.negf %older.0",
    "square": "arith.mulf %older.0, %older.0",
    "reciprocal": "arith.divf %older.one, %older.0",
}

# Where in the text something is replaced, and by what.
_Edit = tuple[int, int, str]


def respelled(text: str) -> str:
    edits: list[_Edit] = []
    for found in _OP.finditer(text) if any(word in text for word in _WORDS) else ():
        if "//" not in text[text.rfind("\n", 0, found.start()) + 1 : found.start()]:
            respell: Callable[[str, re.Match[str]], list[_Edit]] = _generic_form if found[1] else _custom_form
            with suppress(ValueError, LookupError, StopIteration):
                edits += respell(text, found)
    parts, done = [], 0
    for start, end, new in sorted(edits):
        parts += [text[done:start], new, "\n" * text.count("\n", start, end)]
        done = end
    return "".join([*parts, text[done:]])


def _types(names: Sequence[str]) -> list[Type]:
    types = [parse_type(name.strip()) for name in names]
    if any(element_type(type_).kind == "foreign" for type_ in types):
        raise ValueError
    return types


def _loops(name: str, types: Sequence[Type]) -> tuple[str, list[str]]:
    """The `indexing_maps`, and the kind of each loop."""
    dims = ", ".join(f"d{at}" for at in range(len(static_shape(types[-1]))))
    loops, *results = _PRODUCTS.get(name) or (dims, *(dims * bool(static_shape(type_)) for type_ in types))
    maps = ", ".join(f"affine_map<({loops}) -> ({result})>" for result in results)
    return f"indexing_maps = [{maps}]", ["reduction" if loop == "k" else "parallel" for loop in syntax.split(loops)]


def _matched(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str]:
    if not (found := pattern.match(text, start)):
        raise ValueError
    return found


def _generic_form(text: str, op: re.Match[str]) -> list[_Edit]:
    """The body is written out, and says all that the properties do."""
    head = _matched(_GENERIC_HEAD, text, op.end())
    tail = _matched(re.compile(r"\s*(\{[^{}]*\})?\s*:\s*(?=\()"), text, syntax.end_of_bracket(text, head.end()))
    types = _types(syntax.entries(text[tail.end() : syntax.end_of_bracket(text, tail.end())]))
    if op[2] == "map":
        label = _matched(re.compile(r"\(\s*\{(\s*\^\w+(\([^()]*\)))?"), text, head.end())
        if label[1]:
            return _with_argument_for_outs(label, 2, types)
        return [(label.end(), label.end(), f"^older(%older.out: {element_type(types[-1])}):")] * (len(types) == 1)
    if set(re.findall(r"(\w+)\s*=", head[1] or "")) - {"fun", "cast", "operandSegmentSizes"}:
        raise ValueError
    maps, kinds = _loops(op[2], types)
    iterators = ", ".join(f"#linalg.iterator_type<{kind}>" for kind in kinds)
    properties = f"<{{{maps}, iterator_types = [{iterators}], operandSegmentSizes = array<i32: {len(types) - 1}, 1>}}>"
    place = head.span(1) if head[1] else (head.end(), head.end())
    return [(*op.span(), '"linalg.generic"'), (*place, properties)]


def _with_argument_for_outs(found: re.Match[str], group: int, types: Sequence[Type]) -> list[_Edit]:
    if (count := found[group].count("%")) != len(types) - 1:
        return []
    return [(found.end(group) - 1, found.end(group) - 1, ", " * bool(count) + f"%older.out: {element_type(types[-1])}")]


def _custom_form(text: str, op: re.Match[str]) -> list[_Edit]:
    if op[2] in _PRODUCTS:
        # MLIR 19 ignores a `cast` on the batched ones, and `linalg.batch_matmul` would not.
        if op[2].startswith("batch") and _CAST.match(text, op.end()):
            raise ValueError
        return [(*op.span(), f"linalg.{op[2].partition('_transpose')[0]} {_loops(op[2], [parse_type('i1')])[0]}")]
    found = _matched(_OPERANDS, text, op.end())
    lists = (part[1:-1].partition(":")[2] for part in (found[2], found[3]) if part)
    types = _types([name for names in lists for name in syntax.split(names)])
    if op[2] == "map":
        return _with_argument_for_outs(_matched(re.compile(r"\s*(\([^()]*\))\s*\{"), text, found.end()), 1, types)
    written = (found[1] or "") + (found[4] or "")
    choices = dict(re.findall(r"\b(fun|cast)\s*=\s*#linalg\.\w+<(\w+)>", written))
    if len(choices) != len(re.findall(r"\b(?:fun|cast)\b", written)) or len(types) != 2 + op[2].endswith("binary"):
        raise ValueError
    maps, kinds = _loops(op[2], types)
    iterators = ", ".join(f'"{kind}"' for kind in kinds)
    body = _body([element_type(type_) for type_ in types], choices.get("fun"), choices.get("cast") == "cast_unsigned")
    return [
        (
            op.start(),
            found.end(1) if found[1] else op.end(),
            f"linalg.generic {{{maps}, iterator_types = [{iterators}]}}",
        ),
        (found.end(3), found.end(), f" {{ {body} }}"),
    ]


def _body(types: Sequence[ScalarType], function: str | None, is_unsigned: bool) -> str:
    """Each input is cast to the type of the output first."""
    *inputs, type_ = types
    casts = [_cast(source, type_, is_unsigned) for source in inputs]
    names = [f"%older.{at}{'.in' * bool(cast)}" for at, cast in enumerate(casts)]
    arguments = ", ".join(f"{name}: {own}" for name, own in zip([*names, "%older.out"], types, strict=True))
    lines = [f"%older.{at} = {cast} {names[at]} : {inputs[at]} to {type_}" for at, cast in enumerate(casts) if cast]
    if len(inputs) == 1:
        lines += [f"%older.one = arith.constant 1.0 : {type_}"] * (function == "reciprocal")
        call = _UNARY[function or "exp"]
    elif name := _BINARY[function or "add"][0 if type_.kind in ("float", "opaque") else 1 + (type_.width == 1)]:
        call = f"{name} %older.0, %older.1"
    else:
        raise ValueError
    return f"^older({arguments}): {' '.join(lines)} %older.r = {call} : {type_} linalg.yield %older.r : {type_}"


def _cast(source: ScalarType, target: ScalarType, is_unsigned: bool) -> str | None:
    sign, is_wider = "u" if is_unsigned else "s", target.width > source.width
    if source == target:
        return None
    if source.kind == "index" and target.kind == "integer":
        return "arith.index_cast"
    if "index" in (source.kind, target.kind):
        raise ValueError
    if source.kind == "integer":
        return f"arith.{sign}itofp" if target.kind != "integer" else f"arith.ext{sign}i" if is_wider else "arith.trunci"
    return f"arith.fpto{sign}i" if target.kind == "integer" else "arith.extf" if is_wider else "arith.truncf"
