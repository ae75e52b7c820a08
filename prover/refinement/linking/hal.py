"""Takes IREE's calling convention off two functions: buffer views become the tensors that they hold.

Fences decide when a tensor may be read, not what it holds. So they are left out, provided that AFTER waits and signals
just as BEFORE does.
"""

from collections.abc import Hashable
from dataclasses import replace

from prover.dialects.arith.constants import Constant
from prover.dialects.iree import TieShape
from prover.dialects.tensor.reshapes import Cast, Dim
from prover.ir import codecs
from prover.ir.description import Effect, effects
from prover.ir.graph import Builder, captured_values, mapped, rewritten
from prover.ir.ops import Function, Op, Opaque, UnsupportedError, Value
from prover.ir.types import INDEX, TensorType, Type, parse_type, static_shape, with_shape

_VIEW, _FENCE, _DEVICE = "!hal.buffer_view", "!hal.fence", "!hal.device"
_IMPORT, _EXPORT = "hal.tensor.import", "hal.tensor.export"
_ABOUT_THE_TENSOR = ("name", "target_encoding", "source_encoding", "operandSegmentSizes")


class _OtherUseError(Exception):
    """A view or a fence is used in a way that is not modelled, so all of these ops stay unknown ones."""


def without_hal(before: Function, after: Function) -> tuple[Function, Function]:
    """Raises `UnsupportedError`."""
    if not any(op.name in (_IMPORT, _EXPORT) for op in before.body.ops):
        return before, after
    # A plain `!hal.buffer` has no shape, so two imports of it may state different ones.
    positions = {argument: at for at, argument in enumerate(before.body.arguments) if str(argument.type) == _VIEW}
    imports = [op for op in reversed(before.body.ops) if op.name == _IMPORT and op.reads[0] in positions]
    held = {positions[op.reads[0]]: parse_type(op.properties["target_encoding"]) for op in imports}
    try:
        old, new = _Side(before, held), _Side(after, held)
    except _OtherUseError:
        return before, after
    has_moved_effects = len(old.effects) == len(new.effects) and old.effects != new.effects
    if has_moved_effects or old.events != new.events or old.signalled != new.signalled or not new.waits <= old.waits:
        what = "AFTER waits for or signals fences in another way than BEFORE, or passes its buffers in another way"
        raise UnsupportedError(f"{what}, which is not modelled", after.location)
    types = [_common_type(*results, after.location) for results in zip(old.yields, new.yields, strict=True)]
    return old.function(types), new.function(types)


def _are_alike(one: Type, other: Type) -> bool:
    return with_shape(one, [None] * len(static_shape(one))) == with_shape(other, [None] * len(static_shape(other)))


def _common_type(before: Value, after: Value, location: str) -> Type:
    if not _are_alike(before.type, after.type):
        what = f"BEFORE exports {before.type} and AFTER exports {after.type}, so the two cannot be compared"
        raise UnsupportedError(what, location)
    sizes = zip(static_shape(before.type), static_shape(after.type), strict=True)
    return with_shape(before.type, [old if old == new else None for old, new in sizes])


class _Side:
    def __init__(self, function: Function, held: dict[int, Type]) -> None:
        self._function, self._out, body = function, Builder(), function.body
        self._arguments = tuple(replace(old, type=held.get(at, old.type)) for at, old in enumerate(body.arguments))
        self._values = dict(zip(body.arguments, self._arguments, strict=True))
        # What each view, fence, device and constant is, in words that both sides share.
        self._handles: dict[Value, Hashable] = {
            old: ("argument", at) for at, old in enumerate(body.arguments) if at in held or str(old.type) == _FENCE
        }
        self._constants: dict[Value, Hashable] = {}
        # For a tensor, the event whose fence tells that it is ready.
        self._ready_at: dict[Value, int] = {}
        # The ops on fences, in order.
        self.events: list[Hashable] = []
        # For each op that touches memory or is unknown, how many events come before it.
        self.effects: list[int] = []
        self.waits: set[Hashable] = set()
        for op in body.ops:
            self._out.location = op.location
            self._take(op)
        if any(str(value.type) != _VIEW for value in body.yields if value in self._handles):
            raise _OtherUseError
        self.signalled = [self._handles.get(value, self._ready_at.get(value)) for value in body.yields]
        self.yields = [self._new(value) for value in body.yields]

    def function(self, types: list[Type]) -> Function:
        yields = [self._cast(value, type_) for value, type_ in zip(self.yields, types, strict=True)]
        return replace(self._function, body=self._out.block(self._arguments, yields))

    def _new(self, value: Value) -> Value:
        return self._values.get(value, value)

    def _handle(self, value: Value) -> Hashable:
        known = self._constants if value in self._constants else self._handles
        if value not in known:
            raise _OtherUseError
        return known[value]

    def _take(self, op: Op) -> None:
        others = tuple(sorted(entry for entry in op.properties.items() if entry[0] not in _ABOUT_THE_TENSOR))
        name = op.name if isinstance(op, Opaque) and not op.reason else ""
        if name == "hal.buffer_view.dim" and op.reads[0] in self._handles:
            dim = self._out.value(Constant, INDEX, (codecs.INTEGER.parse(op.properties["index"]),))
            self._values[op.results[0]] = self._out.value(Dim, INDEX, self._new(op.reads[0]), dim)
        elif name == _IMPORT:
            view, *rest = op.reads
            fences = tuple(filter(None, (self._handle(value) for value in rest if value.type != INDEX)))
            self.waits.add((self._handle(view), fences, others, len(self.events)))
            tensor = self._cast(self._new(view), parse_type(op.properties["target_encoding"]), op.name)
            self._values[op.results[0]] = self._tied(self._cast(tensor, op.results[0].type, op.name), op)
        elif name == _EXPORT and str(op.results[0].type) == _VIEW:
            tensor = self._tied(self._new(op.reads[0]), op)
            self._values[op.results[0]] = self._cast(tensor, parse_type(op.properties["source_encoding"]), op.name)
            self._handles[op.results[0]] = ("export", self._ready_at.get(op.reads[0]), others)
        elif name == "hal.tensor.barrier":
            self._ready_at.update(dict.fromkeys(op.results, len(self.events)))
            self._values.update(zip(op.results, map(self._new, op.reads), strict=False))
            self.events.append((name, self._handle(op.reads[-1]), others))
        elif name == "util.null" and str(op.results[0].type) == _FENCE:
            self._handles[op.results[0]] = None
        elif name == "hal.devices.get":
            self._handles[op.results[0]] = (_DEVICE, self._handle(op.reads[0]))
        elif name in ("hal.fence.create", "hal.fence.await") and not self._is_status_used(op):
            self._handles[op.results[0]] = ("event", len(self.events))
            self.events.append((name, tuple(map(self._handle, op.reads)), others))
        else:
            self._keep(op)

    def _is_status_used(self, op: Op) -> bool:
        return op.name == "hal.fence.await" and op.results[0] in self._function.body.used_values

    def _keep(self, op: Op) -> None:
        if not self._handles.keys().isdisjoint(captured_values(op)):
            raise _OtherUseError
        if effects(op) not in Effect.MAY_BE_UNDEFINED:
            self.effects.append(len(self.events))
        if isinstance(op, Constant):
            self._constants[op.results[0]] = ("constant", op.elements)
        if isinstance(op, Cast | TieShape) and op.source in self._ready_at:
            self._ready_at[op.results[0]] = self._ready_at[op.source]
        self._out.ops.append(mapped(op, self._new, lambda block: rewritten(block, self._values)))

    def _cast(self, value: Value, type_: Type, name: str = "") -> Value:
        """A buffer that is read as another rank or element type is not modelled."""
        if not _are_alike(value.type, type_) or (name and not isinstance(type_, TensorType)):
            raise _OtherUseError
        return value if value.type == type_ else self._out.value(Cast, type_, value)

    def _tied(self, tensor: Value, op: Op) -> Value:
        dynamic = [self._new(value) for value in op.reads[1:] if value.type == INDEX]
        if len(dynamic) != static_shape(tensor.type).count(None):
            raise _OtherUseError
        given = iter(dynamic)
        sizes = tuple(next(given) if size is None else size for size in static_shape(tensor.type))
        return self._out.value(TieShape, tensor.type, tensor, sizes, name=op.name) if dynamic else tensor
