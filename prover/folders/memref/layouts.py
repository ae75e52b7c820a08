"""The layouts of an audit: the identity, and the one that leaves the strides and the offset open."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from prover.algebra import logic
from prover.algebra.terms import Poly, Term
from prover.dialects.memref import views
from prover.dialects.memref.building import FormulaBuilder
from prover.dialects.memref.formulas import all_of, equal
from prover.dialects.memref.layouts import is_row_major, open_layout, row_major
from prover.dialects.verifier import verifier_rules
from prover.ir.ops import Mixed, Op, Value
from prover.ir.sizes import Rule
from prover.ir.types import INDEX, MemRefType, Type
from prover.semantics.frame import Frame, meaning
from prover.semantics.memref.views import View, derive
from prover.semantics.values import Symbolic

IDENTITY, OPEN = MemRefType((), INDEX), MemRefType((), INDEX, open_layout(0))


def operand_families(op_class: type[Op]) -> list[Type]:
    """With an identity source, the layout of these results would depend on which sizes and offsets are static."""
    return [OPEN] if issubclass(op_class, views.Subview | views.Transpose) else [IDENTITY, OPEN]


def result_family(op_class: type[Op], source: Type) -> Type:
    is_strided = isinstance(source, MemRefType) and issubclass(op_class, views.Subview | views.Transpose)
    return OPEN if is_strided and is_row_major(source) else source


def keeps_layout_open(op: Op, operation: Any) -> Iterator[Any]:
    """What the ops' `never_drawn` leaves out, as conditions on a drawn operation."""
    if isinstance(op, views.Subview):
        yield from (stride != 0 for stride in operation.strides)
    elif isinstance(op, views.Expand) and not is_row_major(op.source.type):
        yield from (bool(op.groups) or not op.sizes, *(size != 0 for size in operation.sizes))
    elif isinstance(op, views.Collapse) and not is_row_major(op.source.type):
        yield from (operation.source.shape[group[-1]] != 1 for group in op.groups if len(group) > 1)


@verifier_rules.register
def _regrouping(op: views.Expand | views.Collapse) -> Iterable[Rule]:
    """Unlike those on tensors, these ask for unit dims next to rank 0."""
    return op.size_rules()


@dataclass(frozen=True, eq=False)
class SizedView(views.ViewOp):
    """The source, whose dims must have these extents where the conditions hold."""

    conditions: tuple[Term, ...]
    extents: tuple[Poly, ...]
    # A cast to a static shape states each stride, also one that the dynamic identity layout leaves free.
    states_strides: bool


@dataclass(frozen=True, eq=False)
class _SizesAre(Op):
    sizes: Mixed
    conditions: tuple[Term, ...]
    extents: tuple[Poly, ...]


@derive.register
def _sized_view(op: SizedView, view: View, out: FormulaBuilder, known: object) -> View:
    out.internal(_SizesAre, [], out.mixed(view.sizes), op.conditions, op.extents)
    if op.states_strides:
        out.require(
            all_of(*map(equal, view.strides, row_major(view.sizes))), "each stride is the one that its type states"
        )
    return view


@meaning.register
def _sizes_are(op: _SizesAre, frame: Frame) -> list[Symbolic]:
    for size, condition, extent in zip(frame.sizes(op.sizes), op.conditions, op.extents, strict=True):
        frame.require(logic.implies(condition, logic.equal(size, extent)), "a dim has the size that its type states")
    return []


def narrows_layout(op: Op | None, result: Value) -> bool:
    return isinstance(op, views.Cast) and is_row_major(result.type) and not is_row_major(op.source.type)
