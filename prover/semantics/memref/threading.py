"""Rewrites a function so that each buffer is a tensor, which its branches give and its loops carry."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from prover.dialects.arith.constants import Constant, Poison
from prover.dialects.arith.elementwise import Elementwise
from prover.dialects.memref.boundary import FinalContents, OnBuffers, Owner, Select
from prover.dialects.memref.formulas import (
    Formula,
    Number,
    all_of,
    at_most,
    ceiling_quotient,
    equal,
    larger,
    times,
    total,
    values_in,
)
from prover.dialects.memref.threaded import RaceFree
from prover.dialects.scf.branches import If
from prover.dialects.scf.loops import For
from prover.dialects.scf.parallel import Forall, Parallel
from prover.dialects.tensor.reshapes import Cast
from prover.ir.graph import cloned, mapped
from prover.ir.ops import Block, Op, Operands, UnsupportedError, Value
from prover.ir.types import BOOL, INDEX, element_type
from prover.semantics.memref import steps
from prover.semantics.memref.aliases import BRANCHES, Aliases, is_memref, touches_memory
from prover.semantics.memref.loops import thread_loop
from prover.semantics.memref.memory import Arm, Memory, step
from prover.semantics.memref.views import Buffer, Choice, View, buffers_of, with_numbers
from prover.semantics.memref.whole_views import run_on_buffers

# Each op on a memref that may be one of several views is written out for each of them.
_MAX_VIEWS = 64


class UnrecoveredError(Exception):
    """The buffers of these roots have to be flat."""

    def __init__(self, roots: set[Value]) -> None:
        self.roots = roots


def without_memory(body: Block, is_before: bool, unrecovered: Collection[Value] | None) -> Block:
    """The body takes and yields no memref. `unrecovered` is as for `Aliases`."""
    memory = Memory(Aliases(body, unrecovered), is_before)
    threaded = _isolated(memory, body)
    if memory.unrecovered:
        raise UnrecoveredError(memory.unrecovered)
    return threaded


def _isolated(outer: Memory, block: Block) -> Block:
    """What the block writes is lost at its end."""
    memory = outer.inner()
    _run(block, memory)
    return replace(block, ops=tuple(memory.out.ops))


def _run(block: Block, memory: Memory) -> Operands:
    for op in block.ops:
        _thread(op, memory)
    return block.yields


def _thread(op: Op, memory: Memory) -> None:
    memory.out.follow(op)
    if isinstance(op, Constant) and op.results[0].type == INDEX:
        memory.literals[op.results[0]] = op.elements[0]
    source = memory.memrefs.get(op.reads[0]) if op.reads else None
    if memory.aliases.recovers and not isinstance(source, Choice):
        memory.recovery.learn(op, source)
    if not touches_memory(op):
        memory.out.ops.append(op)
    elif op.name in BRANCHES:
        _branch(op, [partial(_run, block) for block in op.blocks], memory)
    elif isinstance(op, For):
        thread_loop(op, partial(_run, op.body), op.body, memory)
    elif isinstance(op, Forall | Parallel):
        _parallel(op, memory)
    elif isinstance(op, Select):
        _choose(op.results[0], Choice(op.condition, memory.memrefs[op.then], memory.memrefs[op.otherwise]), memory)
    elif op.blocks and not isinstance(op, OnBuffers):
        memory.out.ops.append(mapped(op, lambda value: value, partial(_isolated, memory)))
    elif chosen := next((v for v in op.reads if is_memref(v) and isinstance(memory.memrefs[v], Choice)), None):
        _for_each_view(op, chosen, memory)
    elif isinstance(op, FinalContents | Owner):
        _observe(op, memory)
    elif isinstance(op, OnBuffers):
        run_on_buffers(op, memory)
    else:
        step(op, memory)


def _choose(result: Value, memref: View | Choice, memory: Memory) -> None:
    if len(buffers_of(memref)) > _MAX_VIEWS:
        what = f"a memref that may be one of more than {_MAX_VIEWS} views is past the limit"
        raise UnsupportedError(what, memory.out.location)
    memory.memrefs[result] = memref


def _for_each_view(op: Op, operand: Value, memory: Memory) -> None:
    choice, out = memory.memrefs[operand], memory.out
    assert isinstance(choice, Choice)

    def arm(memref: View | Choice, inner: Memory) -> Operands:
        inner.memrefs[operand] = memref
        copy = replace(
            mapped(op, lambda value: value, partial(cloned, values={})), results=tuple(map(replace, op.results))
        )
        _thread(copy, inner)
        return copy.results

    arms = [partial(arm, choice.then), partial(arm, choice.otherwise)]
    if not (isinstance(op, FinalContents) or (isinstance(op, OnBuffers) and op.is_to_tensor)):
        _branch(_if(op, choice.condition, op.results), arms, memory)
        return
    # A poison condition makes the elements poison, as it does in a select of tensors.
    picked = replace(op.results[0])
    _branch(_if(op, out.define(Value(BOOL), Formula("frozen", (choice.condition,))), (picked,)), arms, memory)
    out.ops.append(Elementwise("arith.select", op.location, op.results, "select", (choice.condition, picked, picked)))


def _if(op: Op, condition: Value, results: Operands) -> If:
    return If("scf.if", op.location, results, condition, Block((), (), ()), Block((), (), ()))


def _observe(op: FinalContents | Owner, memory: Memory) -> None:
    view, (result,) = memory.view(op.source), op.results
    buffer, owner = memory.tracked(view), memory.owner(view) if isinstance(op, Owner) else None

    def present(inner: Memory) -> list[Value]:
        if isinstance(op, Owner):
            return [inner.out.index(-1 if owner is None else owner)]
        inner.require_same_element(view)
        return [inner.out.typed(steps.read(view, inner.contents[buffer], inner.out), result.type)]

    def gone(inner: Memory) -> list[Value]:
        if isinstance(op, Owner):
            return [inner.out.value(Poison, INDEX)]
        return [inner.out.typed(inner.out.empty(view.sizes, view.element), result.type)]

    is_alive = equal(0 if buffer.is_on_stack else memory.is_alive[buffer], 1)
    if not isinstance(is_alive, int):
        _branch(_if(op, memory.out.define(Value(BOOL), is_alive), op.results), [present, gone], memory)
    elif isinstance(op, Owner) and is_alive:
        memory.out.define(result, present(memory)[0])
    elif isinstance(op, Owner):
        memory.out.ops.append(Poison("ub.poison", op.location, op.results))
    else:
        location = memory.last_writes.get(buffer, op.location)
        memory.out.ops.append(Cast("tensor.cast", location, op.results, (present if is_alive else gone)(memory)[0]))


class _Join:
    """The results of a branching op, and what each of its arms yields for them."""

    def __init__(self, arms: Sequence[Memory]) -> None:
        self.arms, self.results = arms, list[Value]()
        self.yields: list[list[Value]] = [[] for _ in arms]

    def add(self, result: Value, values: Sequence[Value]) -> Value:
        self.results.append(result)
        for yields, value in zip(self.yields, values, strict=True):
            yields.append(value)
        return result

    def number(self, numbers: Sequence[Number], is_condition: bool = False) -> Value:
        type_ = BOOL if is_condition else INDEX
        return self.add(Value(type_), [a.out.define(Value(type_), n) for a, n in zip(self.arms, numbers, strict=True)])

    def carried_out(self, memref: View | Choice, arm: Memory) -> View | Choice:
        """The same memref, in terms of values that are visible after the op."""
        local, found = {result for op in arm.out.ops for result in op.results}, dict[Number, Number]()

        def visible(number: Number) -> Number:
            if not local.isdisjoint(values_in(number)) and number not in found:
                is_condition = isinstance(number, Value) and number.type == BOOL
                found[number] = self.number([number if other is arm else 0 for other in self.arms], is_condition)
            return found.get(number, number)

        return with_numbers(memref, visible)

    def contents(self, buffer: Buffer) -> Value:
        """An arm that did not make the buffer yields a stand-in, which nothing reads."""
        sizes = [1 if size is None else size for size in buffer.type.shape]
        values = [
            arm.contents.get(buffer) or arm.out.typed(arm.out.empty(sizes, element_type(buffer.type)), buffer.type)
            for arm in self.arms
        ]
        return self.add(Value(buffer.type), values)


def _branch(op: Op, arms: Sequence[Arm], memory: Memory) -> None:
    join = _Join([memory.inner() for _ in arms])
    yields = [run(arm) for run, arm in zip(arms, join.arms, strict=True)]
    buffers = dict.fromkeys(memory.contents)
    for result, *values in zip(op.results, *yields, strict=True):
        if not is_memref(result):
            join.add(result, values)
            continue
        *others, memref = (
            join.carried_out(arm.memrefs[value], arm) for arm, value in zip(join.arms, values, strict=True)
        )
        for number, other in enumerate(others):
            if other != memref:
                memref = Choice(join.number([int(at == number) for at in range(len(arms))], True), other, memref)
        _choose(result, memref, memory)
        buffers |= dict.fromkeys(buffers_of(memref))
    memory.handed_on = memory.handed_on.union(*(arm.handed_on for arm in join.arms))
    for buffer in buffers:
        if any(arm.contents.get(buffer) is not memory.contents.get(buffer) for arm in join.arms):
            memory.contents[buffer] = join.contents(buffer)
        states = [arm.is_alive.get(buffer, 1) for arm in join.arms]
        is_plain = len(set(states)) == 1 and (isinstance(states[0], int) or states[0] == memory.is_alive.get(buffer))
        memory.is_alive[buffer] = states[0] if is_plain else join.number(states)
    blocks = iter([arm.out.block((), values) for arm, values in zip(join.arms, join.yields, strict=True)])
    memory.out.ops.append(replace(mapped(op, lambda value: value, lambda _: next(blocks)), results=tuple(join.results)))


def _parallel(op: Forall | Parallel, memory: Memory) -> None:
    """Without a race, the iterations may as well run in order, and each sees memory as it was before the loop."""
    written_roots, freed_roots = memory.aliases.written_in(op.body), memory.aliases.freed_in(op.body)
    written = frozenset(buffer for buffer in memory.contents if buffer.roots & written_roots)
    if any(buffer.roots & freed_roots for buffer in written):
        raise UnsupportedError(f"freeing an outer buffer in an {op.name} is not modelled", op.location)
    out, alone = memory.out, memory.inner()
    if written:
        alone.watched = frozenset()
        if isinstance(op, Forall) and op.inits:
            raise UnsupportedError(f"an {op.name} that writes both tensors and memrefs is not modelled", op.location)
    if op.results or not written:
        out.ops.append(replace(op, body=cloned(_isolated(alone, op.body), {})))
    if not written:
        return
    iteration = Block((), op.body.ops[:-1], ())
    ranges = list(zip(op.body.arguments, op.lower, op.upper, op.steps, strict=True))
    out.require(all_of(*(at_most(1, by) for by in op.steps)), "each step is positive", (*op.lower, *op.upper))

    def nest(depth: int, inner: Memory) -> Operands:
        if depth == len(ranges):
            return _run(iteration, inner)
        variable, *bounds = ranges[depth]
        lower, upper, by = map(inner.out.index, bounds)
        loop = For("scf.for", op.location, (), lower, upper, by, (), Block((variable,), (), ()))
        thread_loop(loop, partial(nest, depth + 1), iteration, inner)
        return ()

    # Within another race check, only the accesses matter.
    check = None if memory.watched else _race_check(op, iteration, written, memory)
    nest(0, memory)
    out.follow(op)
    if check:
        known = [[memory.known(entry) for entry in bounds] for _, *bounds in ranges]
        counts = [larger(ceiling_quotient(total(upper, times(lower, -1)), by), 0) for lower, upper, by in known]
        out.internal(RaceFree, [], out.mixed(counts), check, "no iteration writes an element that another one touches")


def _race_check(op: Forall | Parallel, iteration: Block, written: frozenset[Buffer], memory: Memory) -> Block:
    """One iteration, by its number in each dim. Up to the first race, it does what it would do among the others."""
    alone, point = memory.inner(), [Value(INDEX) for _ in op.lower]
    alone.watched = written
    for variable, lower, by, at in zip(op.body.arguments, op.lower, op.steps, point, strict=True):
        alone.out.define(variable, total(lower, times(at, by)))
    _run(iteration, alone)
    return cloned(alone.out.block(point, ()), {})
