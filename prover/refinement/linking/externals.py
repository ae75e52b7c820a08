"""Gives both sides one argument for each constant whose value is not in the file."""

from collections import defaultdict
from dataclasses import replace

from prover.dialects.arith.constants import Constant
from prover.dialects.tensor.reshapes import Reshape
from prover.ir.graph import Builder, rewritten
from prover.ir.ops import Function, UnsupportedError, Value
from prover.ir.types import INDEX, TensorType, Type, element_type, static_shape
from prover.refinement.linking.constants import ELIDED, External

# The label, and for an elided constant its type and which one of that type it is.
_Key = tuple[str, Type | None, int]


def with_externals_as_arguments(
    before: Function, after: Function, is_input: bool
) -> tuple[Function, Function, str | None]:
    """Both functions, and what may rule out an input on which they differ. Raises `UnsupportedError`.

    Elided constants of one type look alike. To a compiler whose input had them so, they are one. Otherwise they may
    have been any, and only their callees and their order pair them.
    """
    sides = [[op for op in side.body.ops if isinstance(op, External)] for side in (before, after)]
    # Calls may change places. Their order is all there is to go by only once a pass has inlined or outlined.
    callees = [{op.callee for op in ops if op.label == ELIDED} for ops in sides]
    if callees[0] == callees[1]:
        sides = [sorted(ops, key=lambda op: op.callee) for ops in sides]
    old, new = (_keys(ops, is_input) for ops in sides)
    if not old and not new:
        return before, after, None
    known, kept = set(old.values()), set(new.values())
    for op, (label, type_, count) in new.items():
        if op.is_resource and (label, type_, count) not in known:
            raise UnsupportedError(
                f"the constant {label} has no value in the file, and BEFORE has no partner for it", op.location
            )
        if (label, type_, count + 1) in known - kept:
            what = f"BEFORE has more elided constants of type {type_} than AFTER, so they cannot be told apart"
            raise UnsupportedError(what, op.location)
    inputs: dict[_Key, Value] = {}
    for op, key in (*old.items(), *new.items()):
        inputs.setdefault(key, Value(op.results[0].type, key[0] + f"#{key[2] + 1}" * (key[2] > 0)))
    is_ambiguous = any(count for _, _, count in inputs)
    restriction = "another pairing of the elided constants" if is_ambiguous else None
    return _bound(before, old, inputs), _bound(after, new, inputs), restriction


def may_have_folded_a_resource(before: Function, after: Function) -> bool:
    """Whether AFTER has a new constant, of a type that a resource of BEFORE could have given it."""
    hidden = (op for op in before.body.ops if isinstance(op, External) and op.is_resource)
    if not (types := {element_type(op.results[0].type) for op in hidden}):
        return False
    old, new = (
        {(element_type(op.results[0].type), op.elements) for op in side.body.walk() if isinstance(op, Constant)}
        for side in (before, after)
    )
    return any(type_ in types for type_, _ in new - old)


def _keys(ops: list[External], is_input: bool) -> dict[External, _Key]:
    keys: dict[External, _Key] = {}
    counts: dict[Type, int] = defaultdict(int)
    for op in ops:
        type_ = op.results[0].type
        keys[op] = (op.label, type_, counts[type_]) if op.label == ELIDED else (op.label, None, 0)
        counts[type_] += op.label == ELIDED and not is_input
    return keys


def _bound(function: Function, keys: dict[External, _Key], inputs: dict[_Key, Value]) -> Function:
    arguments = {key: replace(value) for key, value in inputs.items()}
    out = Builder()
    values = {op.results[0]: _as_type_of(op, arguments[key], out) for op, key in keys.items()}
    body = rewritten(replace(function.body, ops=tuple(op for op in function.body.ops if op not in keys)), values)
    body = replace(body, arguments=(*body.arguments, *arguments.values()), ops=(*out.ops, *body.ops))
    return replace(function, body=body)


def _as_type_of(op: External, argument: Value, out: Builder) -> Value:
    """A pass that drops unit dims gives a parameter another shape, and the same bytes."""
    old, new = argument.type, op.results[0].type
    if old == new:
        return argument
    shapes = [[size or 0 for size in static_shape(type_)] for type_ in (old, new)]
    are_tensors = isinstance(old, TensorType) and replace(old, shape=static_shape(new)) == new and all(map(all, shapes))
    if not are_tensors or [size for size in shapes[0] if size != 1] != [size for size in shapes[1] if size != 1]:
        raise UnsupportedError(f"{op.label} is read as {old} and as {new}, which is not modelled", op.location)
    out.location = op.location
    sizes = out.value(Constant, TensorType((len(shapes[1]),), INDEX), tuple(shapes[1]) or (0,))
    return out.value(Reshape, new, argument, sizes)
