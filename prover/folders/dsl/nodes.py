"""What the values of a folder have in common: where they come from, and whether two are one."""

from collections.abc import Iterator

from prover.folders.dsl.symbols import Condition, Symbolic, Truth, current_run, every
from prover.ir import ops


class Node(Symbolic):
    """An SSA value: one that the pattern matched, or one that the folder builds."""

    _operands: tuple["Node", ...] = ()
    _is_new = True
    # Matched, and nothing is known of what defines it.
    _is_free = False
    # The value of the program that it stands for. An audit has no program.
    _origin: ops.Value | None = None
    # In an audit, the value that this free one turned out to be.
    _alias: "Node | None" = None

    def __setattr__(self, name: str, value: object) -> None:
        if name[0] != "_" and name in self.__dict__:
            raise AttributeError(f"`{name}` cannot be changed in place; build a new op")
        super().__setattr__(name, value)

    @property
    def _resolved(self) -> "Node":
        return self if self._alias is None else self._alias._resolved

    def _verifies(self) -> Truth:
        """Whether MLIR's verifier accepts the op that defines this."""
        return True

    def _can_be(self, other: "Node") -> Truth:
        """For a free value: what must hold for it to be the other."""
        return False

    def _is_identical(self, other: "Node") -> bool:
        a, b = self._resolved, other._resolved
        if a is b or (a._origin and b._origin):
            return a._origin is b._origin
        return current_run().identical(a, b)


def walk(root: Node, only_new: bool = False) -> Iterator[Node]:
    """Each node that `root` is computed from, once. With `only_new` it stops at the matched ones."""
    seen, todo = set(), [root]
    while todo:
        node = todo.pop()._resolved
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            todo += node._operands if node._is_new or not only_new else ()


def new_ops_verify(root: Node) -> Condition:
    return every(node._verifies() for node in walk(root, only_new=True) if node._is_new)
