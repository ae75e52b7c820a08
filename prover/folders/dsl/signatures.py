"""What an op's description says of the types of its operands and results, apart from their sizes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from prover.dialects.registry import description_of
from prover.ir import ops
from prover.ir.choices import Choices, explore
from prover.ir.description import Computed, Description, OperandPart, ResultSizes
from prover.ir.sizes import Sized
from prover.ir.types import INDEX, ScalarType, TensorType, Type

T = TypeVar("T")
_SAMPLE_RANK = 3


def described(name: str) -> Description:
    found = description_of(name)
    assert found, name
    return found


def value_fields(description: Description) -> dict[str, OperandPart]:
    """The operand fields in MLIR's order, without those that mix literals and operands."""
    return {name: part for name, part in description.operand_parts.items() if not isinstance(part, ResultSizes)}


def is_derived(description: Description, name: str) -> bool:
    """The field follows from the op's name."""
    return isinstance(part := description.parts[name], Computed) and not part.names


def stand_in(number: int) -> ScalarType:
    """For an element type that is open."""
    return ScalarType(f"element {number}", "integer", 32)


def is_stand_in(type_: ScalarType) -> bool:
    return type_.name.startswith("element ")


@dataclass
class Signature:
    """The types in a sample of the op. Where two have one stand-in as their element type, they must agree."""

    operands: dict[str, list[Type]] = field(default_factory=lambda: defaultdict(list))
    results: Sequence[Type] = ()


class _Sampler:
    max_rank = _SAMPLE_RANK

    def __init__(self, name: str, choices: Choices) -> None:
        self.name, self._choices, self._count, self.signature = name, choices, 0, Signature()

    def pick(self, options: Sequence[T], costs: Sequence[int] = ()) -> T:
        return self._choices.pick(options)

    def tensor(self, field: str, element: ScalarType | None = None, rank: int | None = None) -> ops.Value:
        rank = self.pick(range(_SAMPLE_RANK + 1)) if rank is None else rank
        return self.scalar(field, TensorType((None,) * rank, element or self.element()))

    def scalar(self, field: str, type_: Type) -> ops.Value:
        self.signature.operands[field].append(type_)
        return ops.Value(type_)

    def element(self) -> ScalarType:
        self._count += 1
        return stand_in(self._count)

    def entries(self, count: int) -> ops.Operands:
        return tuple(ops.Value(INDEX) for _ in range(count))

    def body(self, *_: Any, **__: Any) -> ops.Block:
        return ops.Block((), (), ())

    def op(self, op_class: type[ops.Op], results: Sequence[Type], *contents: Any) -> ops.Op:
        self.signature.results = results
        return ops.Op(self.name, "", ())


@cache
def signature_of(name: str) -> Signature | None:
    """None if the description cannot draw the op."""
    op_class = described(name).op_class

    def sample(choices: Choices) -> Signature:
        assert issubclass(op_class, Sized)
        op_class.draw(sampler := _Sampler(name, choices))
        return sampler.signature

    return next(explore(sample), None) if issubclass(op_class, Sized) else None
