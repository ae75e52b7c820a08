"""How the fields of an op stand in MLIR. Lifting, printing and effects all follow from this one description.

An op is a dataclass under `@describes`. The type of each field says what it is:

    source: Value                                            an operand
    mask: Value | None                                       an optional one
    indices: Operands                                        any number of them
    offsets: Annotated[Mixed, Split("static_offsets")]       literals in an attribute, the rest as operands
    sizes: Annotated[Mixed, ResultSizes()]                   literals in the result's type, the rest as operands
    dim: Annotated[int, Attribute("dim", INTEGER)]           an attribute
    body: Annotated[Block, Region("scf.yield")]              a region of one block

Operands and regions are in MLIR's order.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from enum import Flag, auto
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, TypeVar, dataclass_transform

from prover.ir.codecs import INTEGERS, Codec, dense_array
from prover.ir.ops import Attributes, Block, Mixed, Op, Opaque, Operands, Value
from prover.ir.types import INDEX, MemRefType, static_shape, why_unmodelled

_DYNAMIC = INDEX.lowest
_SEGMENTS, _SEGMENT_SIZES = "operandSegmentSizes", dense_array("i32")
_OpClass = TypeVar("_OpClass", bound=type[Op])


class Effect(Flag):
    PURE = 0
    MAY_BE_UNDEFINED = auto()
    READS = auto()
    WRITES = auto()
    UNKNOWN = auto()


class NotModelledError(Exception):
    """This instance of an op does not fit its description, so it stays opaque."""


class Part:
    """What one field is in MLIR."""

    # The properties that it accounts for.
    names: tuple[str, ...] = ()
    # What the op does to these operands where they are memrefs.
    access = Effect.PURE

    def read(self, form: Opaque, operands: Operands) -> Any:
        raise NotImplementedError

    def write(self, content: Any, op: Any, form: Opaque) -> Attributes:
        """`form` has the op's operands and results, and its properties as they were written."""
        return {}


class OperandPart(Part):
    def count(self, form: Opaque) -> int | None:
        """How many operands the field has, or None if it takes those that the other fields leave."""
        return None

    def operands(self, content: Any) -> Operands:
        entries = content if isinstance(content, tuple) else (content,)
        return tuple(entry for entry in entries if isinstance(entry, Value))


@dataclass
class Operand(OperandPart):
    access: Effect = Effect.PURE

    def count(self, form: Opaque) -> int:
        return 1

    def read(self, form: Opaque, operands: Operands) -> Value:
        return operands[0]


@dataclass
class OptionalOperand(OperandPart):
    access: Effect = Effect.PURE

    def read(self, form: Opaque, operands: Operands) -> Value | None:
        return operands[0] if operands else None


@dataclass
class Variadic(OperandPart):
    access: Effect = Effect.PURE
    # For an op that has several such lists and no `operandSegmentSizes`.
    length: Callable[[Opaque], int] | None = None

    def count(self, form: Opaque) -> int | None:
        return self.length(form) if self.length else None

    def read(self, form: Opaque, operands: Operands) -> Operands:
        return operands


class ResultSizes(OperandPart):
    def literals(self, form: Opaque) -> Sequence[int | None]:
        return static_shape(form.results[0].type)

    def count(self, form: Opaque) -> int:
        return self.literals(form).count(None)

    def read(self, form: Opaque, operands: Operands) -> Mixed:
        rest = iter(operands)
        return tuple(next(rest) if entry is None else entry for entry in self.literals(form))


class Split(ResultSizes):
    def __init__(self, name: str) -> None:
        self.names = (name,)

    def literals(self, form: Opaque) -> Sequence[int | None]:
        return [None if entry == _DYNAMIC else entry for entry in INTEGERS.parse(form.properties[self.names[0]])]

    def write(self, content: Mixed, op: Op, form: Opaque) -> Attributes:
        return {self.names[0]: INTEGERS.print([entry if isinstance(entry, int) else _DYNAMIC for entry in content])}


class Computed(Part):
    """A field that takes some work to read from the properties that it names, or to write to them."""

    def __init__(
        self, read: Callable[[Opaque], Any], write: Callable[[Any], Attributes] | None = None, names: Iterable[str] = ()
    ) -> None:
        self._read, self._write, self.names = read, write, tuple(names)

    def read(self, form: Opaque, operands: Operands) -> Any:
        return self._read(form)

    def write(self, content: Any, op: Any, form: Opaque) -> Attributes:
        """A value has several spellings, such as a default that is left out. The one that was written stays."""
        try:
            if form.properties and self._read(form) == content:
                return {name: form.properties[name] for name in self.names if name in form.properties}
        except (NotModelledError, KeyError, ValueError):
            pass
        return self._write(op) if self._write else {}


class Attribute(Computed):
    def __init__(self, name: str, codec: Codec, default: Any = MISSING) -> None:
        def read(form: Opaque) -> Any:
            return codec.parse(form.properties[name]) if name in form.properties or default is MISSING else default

        super().__init__(read, names=[name])
        self._codec, self._default = codec, default

    def write(self, content: Any, op: Any, form: Opaque) -> Attributes:
        kept = super().write(content, op, form)
        return kept if kept or content == self._default else {self.names[0]: self._codec.print(content)}


@dataclass
class Region(Part):
    """One block. `terminator` names its yield; with None, the terminator is the last of its ops, if it has one."""

    terminator: str | None
    # An optional region that is left out is a block that holds nothing.
    is_optional: bool = False

    def block(self, region: tuple[Block, ...]) -> Block:
        if not region and self.is_optional:
            return Block((), (), ())
        if len(region) != 1:
            raise NotModelledError("a region of several blocks is not modelled")
        if (region[0].terminator and region[0].terminator.name) != self.terminator:
            raise NotModelledError(f"a region that does not end in {self.terminator} is not modelled")
        return region[0]

    def region(self, block: Block) -> tuple[Block, ...]:
        if self.is_optional and not (block.ops or block.yields or block.terminator):
            return ()
        is_complete = block.terminator or self.terminator is None
        return (block if is_complete else replace(block, terminator=Opaque(self.terminator or "", "", ())),)


class Regions(Region):
    """All of the remaining regions, as a tuple of blocks."""


_UNANNOTATED: dict[Any, Part] = {Value: Operand(), Value | None: OptionalOperand(), Operands: Variadic()}
# Operands that the op reads or writes, where they are memrefs.
Read = Annotated[Value, Operand(Effect.READS)]
Written = Annotated[Value, Operand(Effect.WRITES)]


@dataclass(frozen=True)
class Description:
    op_class: type[Op]
    # `dialect.*` stands for every op of the dialect that no other description names.
    names: tuple[str, ...]
    # Properties that have no bearing on the op's meaning.
    ignored: tuple[str, ...] = ()
    # The operand fields in MLIR's order, where that is not the order of the fields.
    operand_order: tuple[str, ...] = ()
    # By default MLIR's rule: `operandSegmentSizes` is there if several lists of operands vary in length.
    has_segments: Callable[[Any], bool] | None = None
    # Those that do not follow from the operands, the regions and `is_total`.
    effects: Effect = Effect.PURE
    # MLIR folds it on constant operands, and its results are then constants.
    is_folded: bool = False

    @cached_property
    def parts(self) -> dict[str, Part]:
        types: dict[str, Any] = {own.name: own.type for own in fields(self.op_class)}
        return {
            name: types[name].__metadata__[0] if hasattr(types[name], "__metadata__") else _UNANNOTATED[types[name]]
            for name in self.op_class.own_fields()
        }

    @cached_property
    def operand_parts(self) -> dict[str, OperandPart]:
        named = ((name, self.parts[name]) for name in self.operand_order or self.parts)
        return {name: part for name, part in named if isinstance(part, OperandPart)}

    @cached_property
    def _known_properties(self) -> set[str]:
        return {_SEGMENTS, *self.ignored, *(name for part in self.parts.values() for name in part.names)}

    def lifted(self, form: Opaque) -> Op:
        """The op that a verified generic form stands for, or that form with the reason why it is not modelled."""
        try:
            if unknown := form.properties.keys() - self._known_properties:
                raise NotModelledError(f"the attribute `{min(unknown)}` of {form.name} is not modelled")
            contents = self._contents(form)
        except NotModelledError as error:
            return replace(form, reason=str(error))
        except (KeyError, ValueError, StopIteration):
            return replace(form, reason=f"this form of {form.name} is not modelled")
        head = (form.name, form.location, form.results)
        op = self.op_class(*head, properties=form.properties, attributes=form.attributes, **contents)
        if not (reason := op.why_unmodelled()):
            return op
        of_types = (why_unmodelled(value.type) for value in (*form.operands, *form.results))
        return replace(form, reason=next(filter(None, of_types), reason))

    def _contents(self, form: Opaque) -> dict[str, Any]:
        rest, regions = iter(form.operands), iter(form.regions)
        counts = zip(self.operand_parts, self._counts(form), strict=True)
        operands = {name: tuple(islice(rest, count)) for name, count in counts}
        contents: dict[str, Any] = {}
        for name, part in self.parts.items():
            if isinstance(part, Region):
                is_many = isinstance(part, Regions)
                contents[name] = tuple(map(part.block, regions)) if is_many else part.block(next(regions))
            else:
                contents[name] = part.read(form, operands.get(name, ()))
        if form.successors or next(regions, None) is not None:
            raise ValueError
        return contents

    def _counts(self, form: Opaque) -> Sequence[int]:
        segments = _SEGMENT_SIZES.parse(form.properties[_SEGMENTS]) if _SEGMENTS in form.properties else None
        counts = [part.count(form) for part in self.operand_parts.values()] if segments is None else segments
        left = len(form.operands) - sum(count or 0 for count in counts)
        if left < 0 or counts.count(None) > 1 or (left and None not in counts):
            raise ValueError
        return [left if count is None else count for count in counts]

    def generic(self, op: Op) -> Opaque:
        groups = [part.operands(getattr(op, name)) for name, part in self.operand_parts.items()]
        form = Opaque(op.name, op.location, op.results, sum(groups, ()), properties=op.properties)
        properties = {name: text for name, text in op.properties.items() if name in self.ignored}
        regions: list[tuple[Block, ...]] = []
        for name, part in self.parts.items():
            content = getattr(op, name)
            properties |= part.write(content, op, form)
            if isinstance(part, Region):
                regions += map(part.region, content if isinstance(part, Regions) else [content])
        varying = sum(not isinstance(part, Operand) for part in self.operand_parts.values())
        if self.has_segments(op) if self.has_segments else varying > 1:
            properties[_SEGMENTS] = _SEGMENT_SIZES.print([len(group) for group in groups])
        return replace(form, regions=tuple(regions), properties=properties, attributes=op.attributes)


BY_NAME: dict[str, Description] = {}
BY_CLASS: dict[type[Op], Description] = {}


@dataclass_transform(eq_default=False, frozen_default=True)
def describes(*names: str, **traits: Any) -> Callable[[_OpClass], _OpClass]:
    """Makes a dataclass the description of the ops of these names. The traits are the fields of `Description`."""

    def register(op_class: _OpClass) -> _OpClass:
        # `dataclass` takes long to make up a docstring.
        op_class.__doc__ = op_class.__doc__ or op_class.__name__
        dataclass(frozen=True, eq=False, repr=False)(op_class)
        BY_CLASS[op_class] = Description(op_class, names, **traits)
        BY_NAME.update(dict.fromkeys(names, BY_CLASS[op_class]))
        return op_class

    return register


def generic_form(op: Op) -> Opaque:
    """The ops in its regions stay as they are."""
    return op if isinstance(op, Opaque) else BY_CLASS[type(op)].generic(op)


def accesses(op: Op) -> list[tuple[Value, Effect]]:
    """The memrefs that the op itself reads or writes."""
    parts = BY_CLASS[type(op)].operand_parts if type(op) in BY_CLASS else {}
    operands = ((value, part.access) for name, part in parts.items() for value in part.operands(getattr(op, name)))
    return [(value, access) for value, access in operands if access and isinstance(value.type, MemRefType)]


def effects(op: Op) -> Effect:
    """What running the op may do, including the ops in its regions."""
    if isinstance(op, Opaque):
        return ~Effect.PURE
    found = BY_CLASS[type(op)].effects if type(op) in BY_CLASS else Effect.PURE
    if not op.is_total:
        found |= Effect.MAY_BE_UNDEFINED
    for _, access in accesses(op):
        found |= access
    for inner in (inner for block in op.blocks for inner in block.ops):
        found |= effects(inner)
    return found
