"""The steps of linking, in order."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace

from prover.dialects.affine_if import AffineIf
from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.softmax import Softmax
from prover.dialects.tensor.allocation import AllocTensor
from prover.ir.graph import defined_values, rewritten
from prover.ir.ops import Function, Op, UnsupportedError, Value
from prover.ir.types import TensorType, element_type
from prover.mlir.lifting import modelled
from prover.mlir.promises import restriction
from prover.mlir.reader import Definition
from prover.refinement.linking.externals import may_have_folded_a_resource, with_externals_as_arguments
from prover.refinement.linking.hal import without_hal
from prover.refinement.linking.inlining import inlined
from prover.refinement.linking.small_floats import without_small_floats
from prover.refinement.linking.unknown_ops import separated
from prover.refinement.linking.weights import with_weights_related
from prover.refinement.tasks import UnknownOps


@dataclass(frozen=True)
class Linked:
    """All ops of both are modelled. Their arguments are those that were written, and then the further inputs."""

    before: Function
    after: Function
    # What may rule out an input on which they differ.
    restriction: str | None
    unknown_ops: UnknownOps | None


def linked(before: Definition, after: Definition, is_input: bool, is_dump: bool = False) -> Linked:
    """Raises `UnsupportedError`.

    If BEFORE `is_input`, the compiler that made AFTER read this very text. If it `is_dump`, the compiler had the
    values that the text leaves out.
    """
    old, new = (without_small_floats(inlined(side.function(), side.symbols)) for side in (before, after))
    old, new = with_weights_related(*without_hal(old, new))
    folded = is_dump and may_have_folded_a_resource(old, new)
    old, new, ambiguity = with_externals_as_arguments(old, new, is_input)
    unknown, ruled_out_by = None, restriction(before.promises) or ambiguity
    ruled_out_by = "the value of a resource, which the log leaves out," if folded else ruled_out_by
    if parts := separated(old, new, (before.symbols, after.symbols)):
        old, new, (first, reason) = parts.before, parts.after, parts.ops[0]
        names = tuple(dict.fromkeys(op.name for op, _ in parts.ops))
        prefixes = tuple(pickle.dumps(_plain(*sides)) for sides in parts.prefixes)
        unknown, ruled_out_by = UnknownOps(names, reason, first.location, prefixes), first.name
    _require_same_encodings(old, new)
    return Linked(*_plain(old, new), ruled_out_by, unknown)


def _plain(before: Function, after: Function) -> tuple[Function, Function]:
    old, new = _without_encodings(before), _without_encodings(after)
    return modelled(_in_plainer_ops(old, new)), modelled(_in_plainer_ops(new, old))


def _encoded(function: Function) -> dict[Value, TensorType]:
    types = ((value, value.type) for value in defined_values(function.body))
    return {value: type_ for value, type_ in types if isinstance(type_, TensorType) and type_.encoding}


def _require_same_encodings(before: Function, after: Function) -> None:
    old, new = ({type_.encoding: type_ for type_ in _encoded(side).values()} for side in (before, after))
    if changed := old.keys() ^ new.keys():
        what = f"the tensor encoding in {(old | new)[min(changed)]} is not modelled, and only one side has it"
        raise UnsupportedError(what, after.location)


def _without_encodings(function: Function) -> Function:
    """An encoding says how a tensor is stored, not what it holds."""
    values = {value: replace(value, type=replace(type_, encoding="")) for value, type_ in _encoded(function).items()}
    return replace(function, body=rewritten(function.body, values)) if values else function


def _in_plainer_ops(function: Function, other: Function) -> Function:
    """A softmax is decomposed as the other side has done it, if it has."""
    if not any(isinstance(op, Softmax | AffineIf | AllocTensor) for op in function.body.walk()):
        return function
    names, values = {op.name for op in other.body.walk()}, dict[Value, Value]()
    constants = {
        (element_type(op.results[0].type), op.elements[0]) for op in other.body.walk() if isinstance(op, Constant)
    }

    def plainer(op: Op) -> Sequence[Op]:
        if isinstance(op, Softmax):
            ways, element = op.ways_to_find_the_maximum, element_type(op.source.type)
            taken = [(name, start) for name, start in ways if name in names and (element, start) in constants]
            block = op.decomposed(*(ways if op.name in names else taken or ways)[0])
        elif isinstance(op, AffineIf | AllocTensor):
            block = op.as_lowerable_ops()
        else:
            return [op]
        values.update(zip(op.results, block.yields, strict=True))
        return block.ops

    return replace(function, body=rewritten(function.body, values, plainer))
