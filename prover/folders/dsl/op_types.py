"""Ops by their names, such as `tensor.pad`. A call builds the op, and `isinstance` asks if it defines a value."""

from functools import cache
from typing import Any, ClassVar

from prover.dialects.linalg.structured import Structured
from prover.folders.dsl import indices
from prover.folders.dsl.bodies import Body
from prover.folders.dsl.constants import constant
from prover.folders.dsl.indices import Index
from prover.folders.dsl.linalg import build_structured, generic
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.patterns import Form, Pattern, RuleError, named_op
from prover.folders.dsl.rows import Map, Row
from prover.folders.dsl.signatures import described
from prover.folders.dsl.symbols import refuse
from prover.folders.dsl.values import Value, build, empty
from prover.ir.ops import Groups


def _refuse_if_index(node: Node) -> None:
    if node._is_free and isinstance(node, Index):
        refuse("asking what defines an index", "ask `index == x.dim(position)` or `index.folded()` instead")


class _DimType(type):
    def __instancecheck__(cls, value: Any) -> bool:
        if isinstance(value, Node):
            _refuse_if_index(value)
        return isinstance(value, indices.DimOf)


class DimOf(indices.DimOf, metaclass=_DimType):
    pass


class OpType(type):
    _written: str

    @property
    def _pattern(cls) -> Pattern:
        return named_op(cls._written)

    def __instancecheck__(cls, value: Any) -> bool:
        if not isinstance(value, Node):
            return False
        node, pattern = value._resolved, cls._pattern
        _refuse_if_index(node)
        if node._reveal and node._is_free:
            node._reveal(pattern)
        operation = node._operation
        if operation is None or operation.name != pattern.op:
            return False
        return pattern.form is Form.ANY or operation._is_simple()

    def __call__(cls, *positional: Any, **named: Any) -> Any:
        if cls._written in _BUILDERS:
            return _BUILDERS[cls._written](*positional, **named)
        name = cls._pattern.op
        return (build_structured if described(name).op_class is Structured else build)(name, *positional, **named)


_BUILDERS: dict[str, Any] = {
    "generic": generic,
    "empty": empty,
    "cast": Value.cast,
    "constant": constant,
    "arith.constant": constant,
}


@cache
def _op_type(name: str) -> OpType:
    named_op(name)
    return OpType(name, (Defined,), {"_written": name})


class Dialect:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, op: str) -> Any:
        try:
            if op[0] != "_":
                return _op_type(f"{self._name}.{op}")
        except RuleError as error:
            raise AttributeError(error.message) from None
        raise AttributeError(op)


def _of_the_op(name: str) -> Any:
    return property(lambda value: getattr(value._operation, name))


class Defined(Value, metaclass=OpType):
    """The classes below give the attributes of common ops, for type checkers."""

    _written: ClassVar[str]


class Cast(Defined):
    _written = "cast"
    source: Value


class Collapse(Defined):
    _written = "collapse_shape"
    source: Value
    groups: Groups


class Expand(Defined):
    _written = "expand_shape"
    source: Value
    groups: Groups
    sizes: Row[Index]


class ExtractSlice(Defined):
    _written = "extract_slice"
    source: Value
    offsets: Row[Index]
    sizes: Row[Index]
    strides: Row[Index]
    dropped: Row[int]
    kept = _of_the_op("kept")


class InsertSlice(ExtractSlice):
    _written = "insert_slice"
    dest: Value


class Empty(Defined):
    _written = "empty"
    sizes: Row[Index]


class Constant(Defined):
    _written = "constant"
    is_splat, with_shape = _of_the_op("is_splat"), _of_the_op("with_shape")


class Generic(Defined):
    _written = "generic"
    inputs: Row[Value]
    output: Value
    operands: Row[Value]
    maps: Row[Map]
    loop_count: int
    body: Body
    position_of = _of_the_op("position_of")


_CLASSES = {
    (kind._pattern.op, kind._pattern.form is Form.ANY): kind
    for kind in (Cast, Collapse, Expand, ExtractSlice, InsertSlice, Empty, Constant, Generic)
}


def name_class(node: Node, pattern: Pattern) -> Node:
    """Gives a matched tensor the class that is named for its op, if there is one."""
    if type(node) is Value:
        node.__class__ = _CLASSES.get((pattern.op, pattern.form is Form.ANY), Value)
    return node
