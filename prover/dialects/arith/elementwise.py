"""The ops of `arith`, `math` and `index`, on scalars and on each element of a tensor or vector."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from prover.dialects.arith import kinds
from prover.dialects.arith.signatures import signatures
from prover.ir import codecs, syntax
from prover.ir.description import Attribute, Computed, NotModelledError, describes
from prover.ir.floats import ROUNDINGS, Rounding
from prover.ir.graph import Builder
from prover.ir.ops import Attributes, Op, Opaque, Operands, Value
from prover.ir.sizes import Drawer, Mirror, Rule, Sized, each_dim, rank
from prover.ir.types import ScalarType, TensorType, Type, element_type

_UNIT_FLAGS = {"isExact": "exact", "nonNeg": "nneg"}
_FLAG_SETS = {"overflowFlags": ("overflow", kinds.OVERFLOW_FLAGS), "fastmath": ("fastmath", kinds.FASTMATH_FLAGS)}
_INDEX_PREDICATE = codecs.keyword("#index<cmp_predicate {}>")


def _kind(form: Opaque) -> kinds.Kind:
    return kinds.ELEMENTWISE_KINDS[form.name]


def _flag_property(form: Opaque) -> str | None:
    """The one whose flags are modelled on this op."""
    kind = _kind(form)
    if kind in ("addi", "subi", "muli", "shli", "trunci"):
        return "overflowFlags"
    if kind in ("divsi", "divui", "shrsi", "shrui"):
        return "isExact"
    if kind in ("extui", "index_castui", "uitofp"):
        return "nonNeg"
    is_float = element_type(form.operands[0].type).kind in ("float", "opaque")
    return "fastmath" if is_float and kind not in ("bitcast", "fptosi", "fptoui") else None


def _read_flags(form: Opaque) -> frozenset[str]:
    name = _flag_property(form)
    if others := form.properties.keys() & {*_UNIT_FLAGS, *_FLAG_SETS} - {name}:
        raise NotModelledError(f"the attribute `{min(others)}` of {form.name} is not modelled")
    if name is None or name not in form.properties:
        return frozenset()
    if name in _UNIT_FLAGS:
        return frozenset([_UNIT_FLAGS[name]] * codecs.UNIT.parse(form.properties[name]))
    flags = frozenset(syntax.entries(form.properties[name])) - {"none"}
    return kinds.FASTMATH_FLAGS if "fast" in flags else flags


def _write_flags(op: "Elementwise") -> Attributes:
    written = {name: "unit" for name, flag in _UNIT_FLAGS.items() if flag in op.flags}
    for name, (mnemonic, flags) in _FLAG_SETS.items():
        if op.flags & flags:
            written[name] = f"#arith.{mnemonic}<{', '.join(sorted(op.flags & flags))}>"
    return written


def _predicate_property(name: str) -> tuple[str, codecs.Codec]:
    if name == "index.cmp":
        return "pred", _INDEX_PREDICATE
    return "predicate", codecs.numbered(kinds.INTEGER_PREDICATES if name == "arith.cmpi" else kinds.FLOAT_PREDICATES)


def _read_predicate(form: Opaque) -> object:
    name, codec = _predicate_property(form.name)
    return codec.parse(form.properties[name]) if _kind(form) in ("cmpi", "cmpf") else ""


def _write_predicate(op: "Elementwise") -> Attributes:
    name, codec = _predicate_property(op.name)
    return {name: codec.print(op.predicate)} if op.predicate else {}


@describes(*kinds.ELEMENTWISE_KINDS, is_folded=True)
class Elementwise(Sized):
    kind: Annotated[kinds.Kind, Computed(_kind)]
    operands: Operands
    flags: Annotated[frozenset[str], Computed(_read_flags, _write_flags, [*_UNIT_FLAGS, *_FLAG_SETS])] = frozenset()
    predicate: Annotated[kinds.Predicate, Computed(_read_predicate, _write_predicate, ["pred", "predicate"])] = ""
    rounding: Annotated[Rounding, Attribute("roundingmode", codecs.numbered(ROUNDINGS, "i32"), ROUNDINGS[0])] = (
        "to_nearest_even"
    )

    @property
    def is_total(self) -> bool:
        return isinstance(self.results[0].type, ScalarType) and self.kind not in kinds.PARTIAL

    def size_rules(self) -> Iterator[Rule]:
        return each_dim(Mirror, *self.operands, *self.results)

    never_drawn: ClassVar = (
        "elementwise ops have no flags, and compute on scalars or tensors of i1, i8, i32, i64, index, f16, f32 or f64"
    )

    @classmethod
    def draw(cls, drawer: Drawer) -> Op:
        kind = kinds.ELEMENTWISE_KINDS[drawer.name]
        (first, *others), results = drawer.pick(signatures(drawer.name))
        dialect = drawer.name.partition(".")[0]
        if drawer.pick((False,) if dialect == "index" else (True,) if dialect == "tensor" else (False, True)):
            main = drawer.tensor("operands", first)
            operands = (main, *(drawer.tensor("operands", type_, rank(main)) for type_ in others))
            types: list[Type] = [TensorType((None,) * rank(main), type_) for type_ in results]
        else:
            operands, types = tuple(drawer.scalar("operands", type_) for type_ in (first, *others)), list(results)
        predicates = {"cmpi": kinds.INTEGER_PREDICATES, "cmpf": kinds.FLOAT_PREDICATES}.get(kind, ("",))
        return drawer.op(cls, types, kind, operands, frozenset(), drawer.pick(predicates))

    def why_unmodelled(self) -> str | None:
        if "roundingmode" in self.properties and self.kind != "truncf":
            return f"the attribute `roundingmode` of {self.name} is not modelled"
        for value in (*self.operands, *self.results):
            type_ = element_type(value.type)
            moves_bits = self.kind == "select" or (self.kind == "bitcast" and type_.kind == "opaque")
            if type_.kind in ("opaque", "foreign") and not moves_bits:
                return f"{self.name} on {type_} is not modelled"
        return None


def build_arith(builder: Builder, kind: kinds.Kind, type_: Type, *operands: Value, **modifiers: Any) -> Value:
    """Adds the `arith` op of this kind. `type_` is that of its result."""
    return builder.value(Elementwise, type_, kind, operands, name=f"arith.{kind}", **modifiers)
