"""Gives two functions on memrefs one signature of tensors and scalars, whose results are all that a caller can see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from prover.dialects.arith.constants import Constant
from prover.dialects.bufferization import ToBuffer, ToTensor
from prover.dialects.memref.boundary import (
    Bind,
    BindBuffer,
    FinalContents,
    Lease,
    Owner,
    Positions,
    SameBuffer,
)
from prover.dialects.memref.buffers import Alloc, GetGlobal
from prover.dialects.memref.building import FormulaBuilder, tensor_of
from prover.dialects.memref.formulas import all_of, any_of, at_most, either, equal, size_of, smaller
from prover.dialects.memref.layouts import is_row_major, static_layout
from prover.dialects.memref.observations import Observation, Threaded
from prover.dialects.memref.threaded import AssumeNoAlias, Wish
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel
from prover.ir.graph import defined_values, rewritten
from prover.ir.ops import Block, Function, Op, Operands, UnsupportedError, Value
from prover.ir.types import BOOL, INDEX, MemRefType, TensorType, Type, element_type, static_shape, with_shape
from prover.refinement.memref.limits import require_comparable
from prover.refinement.memref.rights import Rights, require_no_new_rights
from prover.refinement.memref.simplify import overwrite, simplified, to_tensor
from prover.semantics.memref.aliases import Aliases, is_memref
from prover.semantics.memref.threading import UnrecoveredError, without_memory

_CALLER, _ENTRY = "an argument", "the call"


def threaded_pair(before: Function, after: Function, read_only: Collection[int]) -> tuple[Threaded, Threaded]:
    require_comparable(before, after)
    require_no_new_rights(Rights(before.body), Rights(after.body), read_only)
    # Positions are no trouble where both sides have memrefs and there is no loop.
    has_loops = any(isinstance(op, For | Forall | Parallel) for op in after.body.walk())
    unrecovered = set[Value]() if has_loops or not any(map(is_memref, defined_values(before.body))) else None
    while True:
        try:
            return _threaded_pair((_Side(before, None), _Side(after, unrecovered)), read_only)
        except UnrecoveredError as error:
            assert unrecovered is not None and not error.roots <= unrecovered
            unrecovered |= error.roots


def _threaded_pair(sides: Sequence["_Side"], read_only: Collection[int]) -> tuple[Threaded, Threaded]:
    parameters = [_parameter(number, sides, number in read_only) for number in range(len(sides[0].body.arguments))]
    parameters += [
        _global(len(parameters) + at, symbol, sides) for at, symbol in enumerate(sides[0].globals | sides[1].globals)
    ]
    layouts = _Layouts()
    first, second = _close(sides, parameters, layouts)
    # A layout that no op looks at needs no arguments, and the search for an input is much quicker without them.
    used = {value for side in (first, second) for op in side.body.walk() if _looks(op) for value in op.reads}
    unused = {key for key, entries in layouts.entries.items() if entries and used.isdisjoint(entries)}
    return _close(sides, parameters, _Layouts(unused)) if unused else (first, second)


def _looks(op: Op) -> bool:
    return not isinstance(op, Wish) and op.name != _ENTRY


class _Side:
    def __init__(self, function: Function, unrecovered: Collection[Value] | None) -> None:
        self.function, self.unrecovered = function, unrecovered
        # One op for each global, however often it is asked for.
        self.getters: dict[str, GetGlobal] = {}
        values: dict[Value, Value] = {}

        def hoisted(op: Op) -> list[Op]:
            if not isinstance(op, GetGlobal):
                return [op]
            values[op.results[0]] = self.getters.setdefault(op.symbol, op).results[0]
            return []

        self.body = rewritten(function.body, values, hoisted)
        # Those whose contents are unknown.
        self.globals = {symbol: op.results[0] for symbol, op in self.getters.items() if op.elements is None}
        self.aliases = Aliases(self.body, unrecovered)


@dataclass(frozen=True, eq=False)
class _Parameter:
    """An argument or a global."""

    declared: Value
    # On each side. A side that never asks for a global has a value that it does not use.
    values: tuple[Value, Value]
    lease: Lease
    # What the caller passes for it: its elements, or its whole buffer if some op reaches outside of the view.
    contents: Type
    is_whole_buffer: bool = False
    is_written: bool = False
    # Bufferization is free to overwrite it.
    is_given_up: bool = False


def _parameter(number: int, sides: Sequence[_Side], is_read_only: bool) -> _Parameter:
    old, new = (side.body.arguments[number] for side in sides)
    declared = replace(new, name=old.name)
    if not is_memref(new):
        return _Parameter(declared, (old, new), Lease(), new.type)
    pairs = list(zip(sides, (old, new), strict=True))
    is_whole = any(value in side.aliases.reinterpreted for side, value in pairs)
    elements = [side.aliases.viewed_as[value] for side, value in pairs if value in side.aliases.viewed_as]
    contents = TensorType((None,), [*elements, element_type(new.type)][0]) if is_whole else tensor_of(new.type)
    is_given_up = _is_handed_over(old, new, sides) if is_memref(old) else not is_read_only
    is_given_up &= new not in sides[1].aliases.freed_in(sides[1].body)
    is_written = any(value in side.aliases.written for side, value in pairs)
    return _Parameter(
        declared, (old, new), Lease(number, is_freeable=is_memref(old)), contents, is_whole, is_written, is_given_up
    )


def _is_handed_over(old: Value, new: Value, sides: Sequence[_Side]) -> bool:
    ops = [op for op in sides[0].body.walk() if isinstance(op, ToTensor) and op.is_writable and op.source is old]
    if not ops or old in sides[0].aliases.written:
        return False
    if new in sides[1].aliases.written and set(ops).isdisjoint(sides[0].body.ops):
        what = f"AFTER writes {old.name}, which BEFORE hands over only in a branch or loop; that is not modelled"
        raise UnsupportedError(what, ops[0].location)
    return True


def _global(number: int, symbol: str, sides: Sequence[_Side]) -> _Parameter:
    getter = next(side.getters[symbol] for side in sides if symbol in side.globals)
    type_ = getter.results[0].type
    old, new = (side.globals.get(symbol, Value(type_)) for side in sides)
    is_written = old in sides[0].aliases.written or new in sides[1].aliases.written
    lease = Lease(number, is_writable=not getter.is_constant)
    return _Parameter(Value(type_, symbol), (old, new), lease, tensor_of(type_), is_written=is_written)


@dataclass
class _Layouts:
    """The offsets and strides that types leave open. Both sides get the same ones, as further arguments."""

    unused: Collection[object] = ()
    entries: dict[object, Operands] = field(default_factory=dict)

    def of(self, key: object, type_: Type, name: str) -> Operands:
        if key not in self.unused and not is_row_major(type_):
            layout = static_layout(type_)
            roles = {"offset": layout.offset} | {f"stride {dim}": by for dim, by in enumerate(layout.strides)}
            new = tuple(Value(INDEX, f"{role} of {name}") for role, entry in roles.items() if entry is None)
            self.entries.setdefault(key, new)
        return self.entries.get(key, ())

    @property
    def of_conversions(self) -> Operands:
        return tuple(value for key, own in self.entries.items() if not isinstance(key, _Parameter) for value in own)


def _close(sides: Sequence[_Side], parameters: Sequence[_Parameter], layouts: _Layouts) -> tuple[Threaded, Threaded]:
    sizes = {
        one: tuple(Value(INDEX) if size is None else size for size in static_shape(one.declared.type))
        for one in parameters
        if one.is_whole_buffer
    }
    closings = [_Closing(side, number, parameters, sizes, layouts) for number, side in enumerate(sides)]
    further = (
        *(size for own in sizes.values() for size in own if isinstance(size, Value)),
        *sum(layouts.entries.values(), ()),
    )
    first, second = (closing.finished(sides[0], sides[1], further) for closing in closings)
    return first, second


class _Closing:
    """One side, between the ops that make memory of the arguments and those that look at it in the end."""

    def __init__(
        self,
        side: _Side,
        number: int,
        parameters: Sequence[_Parameter],
        sizes: dict[_Parameter, tuple[int | Value, ...]],
        layouts: _Layouts,
    ) -> None:
        self._side, self._number, self._parameters, self._layouts = side, number, parameters, layouts
        self._out = out = FormulaBuilder(side.function.location)
        out.name = _CALLER
        self._arguments: list[Value] = []
        # Of each parameter that is in memory on this side: its view, and what holds all that the caller can see of it.
        self._memrefs: dict[_Parameter, tuple[Value, Value]] = {}
        self._observed: list[tuple[Observation, Value]] = []
        self._conversions: dict[Type, int] = {}
        for parameter in parameters:
            self._pass(parameter, sizes.get(parameter, ()))
        for op in side.getters.values():
            if op.elements is not None:
                contents = Value(tensor_of(op.results[0].type), is_constant=True)
                out.ops.append(Constant("arith.constant", op.location, (contents,), op.elements))
                out.ops.append(Bind(op.name, op.location, op.results, contents, (), Lease(is_writable=False)))
        out.ops += simplified(self._with_binds(side.body)).ops

    def _pass(self, parameter: _Parameter, sizes: tuple[int | Value, ...]) -> None:
        out, value, declared = self._out, parameter.values[self._number], parameter.declared
        if not is_memref(value) and not parameter.is_whole_buffer:
            self._arguments.append(value)
            return
        self._arguments.append(contents := Value(parameter.contents, declared.name))
        view = value if is_memref(value) else Value(declared.type)
        operands = (contents, self._layouts.of(parameter, declared.type, declared.name), parameter.lease)
        if parameter.is_whole_buffer:
            whole = Value(MemRefType((None,), element_type(contents.type)))
            out.ops.append(BindBuffer(_CALLER, out.location, (view, whole), *operands, sizes))
            self._memrefs[parameter] = (view, whole)
        else:
            out.ops.append(Bind(_CALLER, out.location, (view,), *operands))
            self._memrefs[parameter] = (view, view)
        if view is not value:
            to_tensor(view, out, value)

    def _with_binds(self, block: Block) -> Block:
        """`to_buffer` may choose any layout. Where the two sides convert alike, they get the same."""

        def bound(op: Op) -> list[Op]:
            if not isinstance(op, ToBuffer):
                return [op]
            type_ = op.results[0].type
            if op.source in self._side.body.arguments:
                key: object = (type_, "argument", self._side.body.arguments.index(op.source))
                name = op.source.name
            else:
                self._conversions[type_] = count = self._conversions.get(type_, 0) + 1
                key, name = (type_, count), f"tensor {count} of type {op.source.type}"
            layout = self._layouts.of(key, type_, f"to_buffer of {name}")
            return [Bind(op.name, op.location, op.results, op.source, layout, Lease(is_writable=not op.is_read_only))]

        return rewritten(block, {}, bound)

    def finished(self, before: _Side, after: _Side, further: Operands) -> Threaded:
        function, out = self._side.function, self._out
        out.name, out.location = (
            "return",
            function.body.terminator.location if function.body.terminator else function.location,
        )
        self._observe_results(before, after)
        for parameter in self._parameters:
            if parameter.is_written and (parameter.is_whole_buffer or not parameter.is_given_up):
                self._observe_final_contents(parameter)
        freed = after.aliases.freed_in(after.body)
        for parameter in self._parameters:
            # Contents that are poison or empty would not show it.
            if parameter.lease.is_freeable and parameter.values[1] in freed:
                self._observe(Observation("owner", parameter.declared.name), Owner, INDEX, self._memrefs[parameter][0])
        entry = FormulaBuilder(function.location)
        entry.name = _ENTRY
        chosen = self._layouts.of_conversions
        entry.require(all_of(*(at_most(0, number) for number in chosen)), "no offset or stride is negative", further)
        for one in self._parameters:
            if one.is_whole_buffer and one.is_written:
                strides = self._layouts.entries.get(one, ())[static_layout(one.declared.type).offset is None :]
                entry.require(all_of(*(at_most(1, stride) for stride in strides)), "its strides are positive")
        if self._needs_no_alias():
            entry.internal(AssumeNoAlias, [])
        body = Block((*self._arguments, *further), (*entry.ops, *out.ops), tuple(value for _, value in self._observed))
        observations, declared = (
            tuple(one for one, _ in self._observed),
            tuple(one.declared for one in self._parameters),
        )
        threaded = without_memory(body, self._number == 0, self._side.unrecovered)
        return Threaded(
            function.name, function.location, threaded, body, observations, declared + self._layouts.of_conversions
        )

    def _needs_no_alias(self) -> bool:
        """One contiguous argument overlaps nothing, and no global overlaps another."""
        memrefs = [one for one in self._parameters if is_memref(one.declared)]
        has_argument = any(one.declared.name.startswith("%") for one in memrefs)
        may_overlap = has_argument and (len(memrefs) > 1 or not is_row_major(memrefs[0].declared.type))
        return may_overlap and any(one.is_written for one in memrefs)

    def _observe(self, what: Observation, op_class: type[Op], type_: Type, *memrefs: Value) -> None:
        self._observed.append((what, self._out.internal(op_class, [type_], *memrefs)[0]))

    def _observe_results(self, before: _Side, after: _Side) -> None:
        results = list(enumerate(zip(before.body.yields, self._side.body.yields, strict=True)))
        for (number, (old, value)), new in zip(results, after.body.yields, strict=True):
            dims = zip(static_shape(old.type), static_shape(new.type), strict=True)
            shape = [size if size == other else None for size, other in dims]
            what = Observation("result", f"result {number}", number)
            if is_memref(value):
                self._observe(what, FinalContents, with_shape(tensor_of(value.type), shape), value)
            else:
                self._observed.append((what, self._out.typed(value, with_shape(value.type, shape))))
        mortal = after.aliases.freed_in(after.body).union(
            op.results[0] for op in after.body.walk() if isinstance(op, Alloc) and op.is_on_stack
        )
        for (number, (old, value)), new in zip(results, after.body.yields, strict=True):
            if is_memref(new) and not is_memref(old) and not mortal.isdisjoint(after.aliases.roots([new])):
                self._observe_life(number, value)
        memrefs = [(number, old, value) for number, (old, value) in results if is_memref(old)]
        held = {one.values[0] for one in self._parameters}
        for number, old, value in memrefs:
            self._observe_owner(number, value, Rights(before.function.body))
            if not held.isdisjoint(before.aliases.roots([old])):
                type_ = TensorType(static_shape(value.type), INDEX)
                self._observe(Observation("positions", f"result {number}", number), Positions, type_, value)
        for (first, _, one), (second, _, other) in combinations(memrefs, 2):
            self._observe(Observation("sharing", f"results {first} and {second}", second), SameBuffer, BOOL, one, other)

    def _observe_life(self, number: int, result: Value) -> None:
        """A tensor may become any memory that is still alive. Contents that are poison or empty would not show it."""
        owner = smaller(self._out.internal(Owner, [INDEX], result)[0], -1) if is_memref(result) else -1
        self._observed.append((Observation("life", f"result {number}", number), self._out.index(owner)))

    def _observe_owner(self, number: int, memref: Value, before: Rights) -> None:
        """An argument that BEFORE may reuse for the result counts as new memory."""
        (owner,) = self._out.internal(Owner, [INDEX], memref)
        reusable = sorted(at for at in before.reusable(before.body.yields[number]) if isinstance(at, int))
        seen = self._out.index(either(any_of(*(equal(owner, at) for at in reusable)), -1, owner))
        self._observed.append((Observation("owner", f"result {number}", number), seen))

    def _observe_final_contents(self, parameter: _Parameter) -> None:
        what = Observation("buffer" if parameter.is_whole_buffer else "view", parameter.declared.name)
        if parameter not in self._memrefs:
            self._observed.append((what, parameter.values[self._number]))
            return
        view, whole = self._memrefs[parameter]
        if parameter.is_given_up and self._number == 0:
            contents = to_tensor(view, self._out)
            sizes = [size_of(contents, dim) for dim in range(len(static_shape(view.type)))]
            overwrite(self._out.empty(sizes, element_type(view.type)), view, self._out)
        self._observe(what, FinalContents, tensor_of(whole.type), whole)
