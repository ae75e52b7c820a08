"""Ops that allocate, free, read and write buffers."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from prover.dialects.arith.literals import parse_elements
from prover.dialects.memref.views import ViewOp
from prover.dialects.tensor.slices import Extract, draw_indices
from prover.ir import affine, codecs
from prover.ir.description import (
    Attribute,
    Computed,
    Effect,
    NotModelledError,
    Operand,
    Read,
    ResultSizes,
    Written,
    describes,
)
from prover.ir.ops import Mixed, Op, Opaque, Operands, Value
from prover.ir.sizes import Along, Drawer, Mirror, Rule, Same, Sized, each_dim, rank
from prover.ir.types import TensorType, element_type, static_shape


# Two allocations are two buffers, so an allocation counts as a write: it must be neither merged nor moved.
@describes("memref.alloc", "memref.alloca", ignored=("alignment",), effects=Effect.WRITES)
class Alloc(Sized):
    sizes: Annotated[Mixed, ResultSizes()]
    # What the layout leaves open: a dynamic offset, then each dynamic stride.
    symbols: Operands = ()

    @property
    def is_on_stack(self) -> bool:
        return self.name == "memref.alloca"

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.results[0], "sizes")


@describes("memref.realloc", ignored=("alignment",))
class Realloc(Sized):
    source: Annotated[Value, Operand(Effect.READS | Effect.WRITES)]
    sizes: Annotated[Mixed, ResultSizes()]

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, self.results[0], "sizes")


@describes("memref.dealloc")
class Dealloc(Sized):
    source: Written


@describes("memref.load", ignored=("nontemporal",))
class Load(Sized):
    source: Read
    indices: Operands

    never_drawn: ClassVar = ViewOp.never_drawn

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Along, self.source, "indices")

    draw = vars(Extract)["draw"]


@describes("memref.store", ignored=("nontemporal",))
class Store(Sized):
    element: Value
    dest: Written
    indices: Operands

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Along, self.dest, "indices")

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        dest = drawer.tensor("dest")
        element = drawer.scalar("element", element_type(dest.type))
        return drawer.op(cls, [], element, dest, draw_indices(drawer, dest))


@describes("affine.load")
class AffineLoad(Sized):
    source: Read
    operands: Operands
    map: Annotated[affine.AffineMap, Attribute("map", codecs.AFFINE_MAP)]


@describes("affine.store")
class AffineStore(Sized):
    element: Value
    dest: Written
    operands: Operands
    map: Annotated[affine.AffineMap, Attribute("map", codecs.AFFINE_MAP)]


@describes("memref.copy")
class Copy(Sized):
    source: Read
    dest: Written

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Same, self.source, self.dest)

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        source = drawer.tensor("source")
        return drawer.op(cls, [], source, drawer.tensor("dest", element_type(source.type), rank(source)))


def _is_constant(form: Opaque) -> bool:
    if "type" not in form.implied:
        raise NotModelledError(f"the global of this {form.name} is not at hand")
    return "constant" in form.implied


def _elements(form: Opaque) -> tuple[int, ...] | None:
    text, type_ = form.implied.get("initial_value", "unit"), form.results[0].type
    if not _is_constant(form) or text == "unit":
        return None
    return parse_elements(text, TensorType(static_shape(type_), element_type(type_)))


@describes("memref.get_global")
class GetGlobal(Sized):
    """The reader hands it the properties of its `memref.global` as implied ones."""

    symbol: Annotated[str, Attribute("name", codecs.TEXT)]
    is_constant: Annotated[bool, Computed(_is_constant)]
    # None where they are unknown: a call may find anything in a global that is not constant.
    elements: Annotated[tuple[int, ...] | None, Computed(_elements)]
    # What a call finds there first, as text. Two sides that disagree on it cannot be compared.
    initial_value: Annotated[str, Computed(lambda form: form.implied.get("initial_value", ""))]
