"""What the values of a folder have in common: their types, where they come from, and whether two are one."""

from collections.abc import Callable, Iterator
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.folders.dsl.shapes import Shape
from prover.folders.dsl.symbols import Condition, Number, Symbolic, Truth, current_run, every
from prover.folders.dsl.tracing import untraced
from prover.folders.dsl.types import Type
from prover.ir import ops
from prover.ir.types import Type as IrType


class Part(Symbolic):
    """A value, an op or a region: one that the pattern matched, or one that the folder builds."""

    _is_new = True
    # What it is computed from.
    _parts: tuple["Part", ...] = ()

    def __setattr__(self, name: str, value: object) -> None:
        if name[0] != "_" and self._is_complete and hasattr(self, name):
            raise AttributeError(f"`{name}` cannot be changed in place; build a new op")
        super().__setattr__(name, value)

    # Until it is, its constructor may set public attributes.
    _is_complete = False

    @property
    def _resolved(self) -> Any:
        return self

    def _verifies(self) -> Truth:
        """Whether MLIR's verifier accepts this part."""
        return True


class Node(Part):
    """An SSA value. `==` asks whether two are one. It has the attributes of the op that defines it, if known."""

    # The op, and which of its results this is.
    _operation: Any = None
    _number = 0
    # Of a shaped value, what its type says besides sizes and elements.
    _family: IrType | None = None
    # Matched, and nothing is known of what defines it. Given a pattern of one op, this finds out whether that does.
    _reveal: Callable[[Any], None] | None = None
    # The value of the program that it stands for. An audit has no program.
    _origin: ops.Value | None = None
    # In an audit, the value that this free one turned out to be.
    _alias: "Node | None" = None
    # It has a use, and it has more than one.
    _is_used: Term = logic.TRUE
    _is_shared: Term = logic.FALSE
    # For each dim, when the size in the type is a claim that the op does not make true by itself.
    _claims: tuple[Term, ...] = ()

    def __init__(self, shape: Shape, element: Type) -> None:
        self.shape, self.element = shape, element
        self._is_complete = True

    @property
    def _resolved(self) -> "Node":
        return self if self._alias is None else self._alias._resolved

    @property
    def _is_free(self) -> bool:
        return self._reveal is not None and self._operation is None

    def __getattr__(self, name: str) -> Any:
        operation = None if name[0] == "_" else self._resolved._operation
        if operation is None:
            advice = "; ask `isinstance(value, tensor.pad)` or the like first" * (name[0] != "_" and self._is_free)
            raise AttributeError(f"this {type(self).__name__} has no attribute `{name}`{advice}")
        return getattr(operation, name)

    def __getitem__(self, name: str) -> Any:
        """A field of the op, for those whose names every value has, such as the `dim` of a concat."""
        if not isinstance(name, str) or self._resolved._operation is None:
            raise TypeError(f"a {type(self).__name__} is no sequence")
        return self._resolved._operation._field(name)

    __iter__ = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> Type:
        return self.element if self._family is None else Type(self.element._code, self.shape, self._family)

    @property
    def is_used(self) -> Condition:
        return Condition(self._is_used)

    @property
    def has_one_use(self) -> Condition:
        return self.is_used & ~Condition(self._is_shared)

    @property
    def verifies(self) -> Condition:
        """Whether MLIR's verifier accepts the new ops that compute this."""
        return new_ops_verify(self)

    def __eq__(self, other: object) -> Any:
        if not isinstance(other, Node):
            return False
        a, b = self._resolved, other._resolved
        if a is b or (a._origin and b._origin):
            return a._origin is b._origin
        return current_run().identical(a, b)

    __hash__ = Symbolic.__hash__

    def _can_be(self, other: "Node") -> Truth:
        """For a free value: what must hold for it to be the other."""
        sizes = (Number(a._size) == Number(b._size) for a, b in zip(self.shape, other.shape, strict=False))
        return every([self.type == other.type, *sizes])


class Element(Node):
    """A scalar."""

    # Of a region, or one of its loop indices.
    _is_argument = False

    def __init__(self, type_: Type) -> None:
        super().__init__(Shape(()), type_)


def walk(*roots: Part, only_new: bool = False) -> Iterator[Any]:
    """Each part that the roots are computed from, once. With `only_new` it stops at the matched ones."""
    seen, todo = set(), list(roots)
    while todo:
        part = todo.pop()._resolved
        if id(part) not in seen:
            seen.add(id(part))
            yield part
            todo += part._parts if part._is_new or not only_new else ()


@untraced
def new_ops_verify(*roots: Part) -> Condition:
    return every(part._verifies() for part in walk(*roots, only_new=True) if part._is_new)
