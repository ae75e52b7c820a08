"""Gives two functions on memrefs one signature of tensors and scalars, whose results are all that a caller can see."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from prover.dialects.arith.constants import Constant, Poison
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.bufferization import ToBuffer
from prover.dialects.memref.boundary import (
    Bind,
    BindBuffer,
    FinalContents,
    Lease,
    Owner,
    Positions,
    SameBuffer,
)
from prover.dialects.memref.buffers import Alloc
from prover.dialects.memref.building import FormulaBuilder, tensor_of
from prover.dialects.memref.formulas import all_of, any_of, at_most, either, equal, size_of, smaller
from prover.dialects.memref.layouts import is_row_major, static_layout
from prover.dialects.memref.observations import Observation, Threaded
from prover.dialects.memref.threaded import Assume, Wish
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel
from prover.ir.assumptions import Assumption
from prover.ir.graph import defined_values, rewritten
from prover.ir.ops import Block, Function, Op, Operands, UnsupportedError, Value
from prover.ir.types import BOOL, INDEX, MemRefType, TensorType, Type, element_type, static_shape, with_shape
from prover.refinement.memref.assumed import assumed
from prover.refinement.memref.limits import require_comparable
from prover.refinement.memref.parameters import Parameter, Side, parameters_of
from prover.refinement.memref.rights import Rights, require_no_new_rights
from prover.refinement.memref.simplify import overwrite, simplified, to_tensor
from prover.semantics.memref.aliases import is_memref
from prover.semantics.memref.threading import UnrecoveredError, without_memory

_CALLER, _ENTRY = "an argument", "the call"


def threaded_pair(before: Function, after: Function, read_only: Collection[int]) -> tuple[Threaded, Threaded]:
    require_comparable(before, after)
    first = Side(before, None)
    require_no_new_rights(first.rights, Rights(after.body), read_only)
    # Positions are no trouble where both sides have memrefs and there is no loop.
    has_loops = any(isinstance(op, For | Forall | Parallel) for op in after.body.walk())
    unrecovered = set[Value]() if has_loops or not any(map(is_memref, defined_values(before.body))) else None
    while True:
        try:
            return _threaded_pair((first, Side(after, unrecovered)), read_only)
        except UnrecoveredError as error:
            assert unrecovered is not None and not error.roots <= unrecovered
            unrecovered |= error.roots


def _threaded_pair(sides: Sequence[Side], read_only: Collection[int]) -> tuple[Threaded, Threaded]:
    parameters = parameters_of(sides, read_only)
    layouts = _Layouts()
    first, second = _close(sides, parameters, layouts)
    # A layout that no op looks at needs no arguments, and the search for an input is much quicker without them.
    old, new = _looked_at(first.body), _looked_at(second.body)
    for value in layouts.of_computed_tensors:
        # The two may convert different tensors, whose layouts need not be the same.
        if value in old and value in new:
            raise UnsupportedError(f"both sides depend on the {value.name}, which is not modelled", second.location)
    unused = {key for key, entries in layouts.entries.items() if entries and (old | new).isdisjoint(entries)}
    return _close(sides, parameters, _Layouts(unused)) if unused else (first, second)


def _looked_at(body: Block) -> set[Value]:
    ops = [op for op in body.walk() if not isinstance(op, Wish) and op.name != _ENTRY]
    return {value for op in ops for values in (op.reads, *(block.yields for block in op.blocks)) for value in values}


@dataclass
class _Layouts:
    """The offsets and strides that types leave open. Both sides get the same ones, as further arguments."""

    unused: Collection[object] = ()
    entries: dict[object, Operands] = field(default_factory=dict)
    of_computed_tensors: list[Value] = field(default_factory=list)

    def of(self, key: object, type_: Type, name: str) -> Operands:
        if key not in self.unused and not is_row_major(type_):
            layout = static_layout(type_)
            roles = {"offset": layout.offset} | {f"stride {dim}": by for dim, by in enumerate(layout.strides)}
            new = tuple(Value(INDEX, f"{role} of {name}") for role, entry in roles.items() if entry is None)
            self.entries.setdefault(key, new)
        return self.entries.get(key, ())

    @property
    def of_conversions(self) -> Operands:
        return tuple(value for key, own in self.entries.items() if not isinstance(key, Parameter) for value in own)


def _close(sides: Sequence[Side], parameters: Sequence[Parameter], layouts: _Layouts) -> tuple[Threaded, Threaded]:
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
        side: Side,
        number: int,
        parameters: Sequence[Parameter],
        sizes: dict[Parameter, tuple[int | Value, ...]],
        layouts: _Layouts,
    ) -> None:
        self._side, self._number, self._parameters, self._layouts = side, number, parameters, layouts
        self._out = out = FormulaBuilder(side.function.location)
        out.name = _CALLER
        self._arguments: list[Value] = []
        # Of each parameter that is in memory on this side: its view, and what holds all that the caller can see of it.
        self._memrefs: dict[Parameter, tuple[Value, Value]] = {}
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

    def _pass(self, parameter: Parameter, sizes: tuple[int | Value, ...]) -> None:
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
            if op.source not in self._side.body.arguments:
                self._layouts.of_computed_tensors += layout
            return [Bind(op.name, op.location, op.results, op.source, layout, Lease(is_writable=not op.is_read_only))]

        return rewritten(block, {}, bound)

    def finished(self, before: Side, after: Side, further: Operands) -> Threaded:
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
        self._observe_what_a_write_shows(before, after)
        entry = self._entry(further)
        for assumption in assumed(before, after, self._parameters):
            entry.internal(Assume, [], assumption)
        body = Block((*self._arguments, *further), (*entry.ops, *out.ops), tuple(value for _, value in self._observed))
        observations, declared = (
            tuple(one for one, _ in self._observed),
            tuple(one.declared for one in self._parameters),
        )
        threaded = without_memory(body, self._number == 0, self._side.unrecovered)
        return Threaded(
            function.name, function.location, threaded, body, observations, declared + self._layouts.of_conversions
        )

    def _entry(self, further: Operands) -> FormulaBuilder:
        """What the caller promises of the layouts in which elements are reached by position."""
        entry = FormulaBuilder(self._side.function.location)
        entry.name = _ENTRY
        bounds = [at_most(0, number) for number in self._layouts.of_conversions]
        for one in self._parameters:
            has_offset = one.is_whole_buffer and static_layout(one.declared.type).offset is None
            for at, number in enumerate(self._layouts.entries.get(one, ()) if one.is_whole_buffer else ()):
                bounds.append(at_most(int(one.is_written and at >= has_offset), number))
        entry.require(all_of(*bounds), "its strides are positive", further, Assumption.POSITIVE_STRIDES)
        return entry

    def _observe(self, what: Observation, op_class: type[Op], type_: Type, *contents: object) -> None:
        self._observed.append((what, self._out.internal(op_class, [type_], *contents)[0]))

    def _observe_results(self, before: Side, after: Side) -> None:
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
            self._observe_owner(number, value, before.rights)
            if not held.isdisjoint(before.aliases.roots([old])):
                type_ = TensorType(static_shape(value.type), INDEX)
                self._observe(Observation("positions", f"result {number}", number), Positions, type_, value)
        for (first, _, one), (second, _, other) in combinations(memrefs, 2):
            self._observe(Observation("sharing", f"results {first} and {second}", second), SameBuffer, BOOL, one, other)

    def _observe_what_a_write_shows(self, before: Side, after: Side) -> None:
        """The caller may write to a returned memref, and then look at the others."""
        out, tangled = self._out, before.rights.may_overlap() | after.rights.may_overlap()
        held = {one.values[0] for one in self._parameters}
        for number, (old, value) in enumerate(zip(before.body.yields, self._side.body.yields, strict=True)):
            if not is_memref(old):
                continue
            # Positions in the caller's memory are compared already.
            if number in tangled and not before.aliases.roots([old]) <= held:
                type_ = TensorType(static_shape(value.type), INDEX)
                self._observe(Observation("layout", f"result {number}", number), Positions, type_, value, True)
            if after.rights.may_be_read_only(after.rights.body.yields[number]):
                (is_writable,) = out.internal(SameBuffer, [BOOL], value, value)
                # AFTER is free to give writable memory in place of read-only memory.
                otherwise = out.value(Poison, INDEX) if self._side is before else out.index(0)
                what = Observation("writable", f"result {number}", number)
                self._observe(what, Elementwise, INDEX, "select", (is_writable, out.index(-1), otherwise))

    def _observe_life(self, number: int, result: Value) -> None:
        """A tensor may become any memory that is still alive. Contents that are poison or empty would not show it."""
        owner = smaller(self._out.internal(Owner, [INDEX], result)[0], -1) if is_memref(result) else -1
        self._observed.append((Observation("life", f"result {number}", number), self._out.index(owner)))

    def _observe_owner(self, number: int, memref: Value, before: Rights) -> None:
        """An argument that BEFORE may reuse for the result counts as new memory."""
        (owner,) = self._out.internal(Owner, [INDEX], memref)
        reusable = sorted(at for at in before.surely_reusable(before.body.yields[number]) if isinstance(at, int))
        seen = self._out.index(either(any_of(*(equal(owner, at) for at in reusable)), -1, owner))
        self._observed.append((Observation("owner", f"result {number}", number), seen))

    def _observe_final_contents(self, parameter: Parameter) -> None:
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
