"""Vector ops that MLIR 19 to 21 print and later releases have dropped, in the words of their successors."""

import re
from collections.abc import Callable

_VALUE = r"%[\w$.#-]+"
_VECTOR = r"(?P<type>vector<(?:\[?\d+\]?x)*(?P<element>\w+)>)"
_RESULT = rf"(?P<result>{_VALUE})\s*=\s*"
_POSITION = rf"\s*\[\s*(?:(?P<position>{_VALUE})\s*:\s*(?P<position_type>\w+)\s*)?\]"
_ATTRIBUTES = r"\s*(?P<attributes>\{[^{}\n]*\})?\s*:\s*"


def _at_position(template: str) -> Callable[[re.Match[str]], str]:
    def respell(found: re.Match[str]) -> str:
        parts, cast = found.groupdict(""), ""
        if parts["position_type"] not in ("", "index"):
            name = f"%position.{parts['result'][1:]}"
            cast = f"{name} = arith.index_castui {parts['position']} : {parts['position_type']} to index "
            parts["position"] = name
        return cast + template.format_map(parts) + "\n" * found[0].count("\n")

    return respell


def _flat_transpose(found: re.Match[str]) -> str:
    """The matrix is in column-major order."""
    sizes = {name: int(size) for name, size in re.findall(r"(\w+)\s*=\s*(\d{1,4})\b", found["attributes"] or "")}
    if sizes.keys() != {"rows", "columns"} or not found["type"].startswith(
        f"vector<{sizes['rows'] * sizes['columns']}x"
    ):
        return found[0]
    matrix, turned = (
        f"vector<{sizes[a]}x{sizes[b]}x{found['element']}>" for a, b in (sorted(sizes), sorted(sizes)[::-1])
    )
    name = found["result"][1:]
    return (
        f"%matrix.{name} = vector.shape_cast {found['source']} : {found['type']} to {matrix} "
        f"%turned.{name} = vector.transpose %matrix.{name}, [1, 0] : {matrix} to {turned} "
        f"%{name} = vector.shape_cast %turned.{name} : {turned} to"
    ) + "\n" * found[0].count("\n")


RESPELLINGS: list[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]] = [
    (
        re.compile(rf"(?P<head>=\s*)vector\.splat(?P<rest>\s+{_VALUE}{_ATTRIBUTES}){_VECTOR}"),
        r"\g<head>vector.broadcast\g<rest>\g<element> to \g<type>",
    ),
    (re.compile(r'(=\s*)"vector\.splat"'), r'\1"vector.broadcast"'),
    (
        re.compile(rf"{_RESULT}vector\.extractelement\s+(?P<source>{_VALUE}){_POSITION}{_ATTRIBUTES}{_VECTOR}"),
        _at_position("{result} = vector.extract {source}[{position}] {attributes} : {element} from {type}"),
    ),
    (
        re.compile(
            rf"{_RESULT}vector\.insertelement\s+(?P<operands>{_VALUE}\s*,\s*{_VALUE}){_POSITION}{_ATTRIBUTES}{_VECTOR}"
        ),
        _at_position("{result} = vector.insert {operands}[{position}] {attributes} : {element} into {type}"),
    ),
    (
        re.compile(rf"{_RESULT}vector\.flat_transpose\s+(?P<source>{_VALUE}){_ATTRIBUTES}{_VECTOR}\s*->"),
        _flat_transpose,
    ),
]
