"""The edits that the reducer tries, the boldest first, and those of them that take ops away. Runs in a worker.

An edit need not keep the program's meaning, nor even be valid: the verifier and the rerun judge it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import GENERIC, Structured
from prover.generate.shrink.ranks import lower_ranks
from prover.generate.shrink.sizes import smaller_sizes
from prover.generate.shrink.tiles import smaller_script_tiles, smaller_tiles
from prover.ir import modules
from prover.ir.graph import captured_values, cloned, rewritten, with_op_replaced, without_dead_ops
from prover.ir.ops import Block, Op, UnsupportedError, Value
from prover.ir.sizes import CannotEditError
from prover.ir.source import ReadError
from prover.mlir.modules import custom_form, read_module

BodyEdit = Callable[[], Block]
# What becomes of each op of the module that it changes.
_Edit = Callable[[], dict[Op, Op | None]]
_read = lru_cache(maxsize=1)(read_module)


def edited(text: str, function: str | None, first: int) -> tuple[int, str, str | None] | None:
    """The first edit from number `first` on that verifies: its number, its text, and the function's name there."""
    with suppress(ReadError, UnsupportedError):
        module = _read(text)
        subject = modules.functions(module.op).get(function or "")
        for number, edit in islice(enumerate(_edits(module.op, subject)), first, None):
            with suppress(CannotEditError, ReadError, UnsupportedError):
                changes = edit()
                changed = modules.with_ops_replaced(module.op, changes)
                if (smaller := custom_form(str(replace(module, op=changed)), text)) != text:
                    kept = subject and changes.get(subject, subject)
                    names = (name for name, op in modules.functions(changed).items() if op is kept)
                    return number, smaller, next(names, None)
    return None


def _edits(module: Op, subject: Op | None) -> Iterator[_Edit]:
    others = [function for function in modules.functions(module).values() if function is not subject]
    if subject is not None:
        yield partial(_keep_only, module, subject)
    if subject is not None or len(others) > 1:
        yield from (partial(dict.fromkeys, others[start:stop]) for start, stop in _spans(len(others)))
    for function in filter(modules.has_one_block, others if subject is None else [subject]):
        body = function.blocks[0]
        for edits in (fewer_ops, lower_ranks, smaller_tiles, smaller_sizes):
            yield from (partial(_with_body, function, edit) for edit in edits(body))
    if subject is not None and modules.has_one_block(subject):
        yield from _callee_edits(module, subject)
    for script in filter(is_transform_script, modules.children(module)):
        yield from smaller_script_tiles(script)


def _callee_edits(module: Op, caller: Op) -> Iterator[_Edit]:
    """A callee goes in place of its call. Where the fault needs the call, the callee shrinks within its signature."""
    used = (op for op in modules.with_symbols_used(caller, module) if op is not caller and modules.has_one_block(op))
    callees, body = {modules.symbol(op): op for op in used}, caller.blocks[0]
    for call in (op for op in body.walk() if op.name in ("func.call", "util.call")):
        if callee := callees.get(modules.symbols_named(call)[0]):
            yield partial(_with_body, caller, partial(_inlined, body, call, callee.blocks[0]))
    for callee in callees.values():
        yield from (partial(_with_own_arguments, callee, edit) for edit in fewer_ops(callee.blocks[0]))


def _inlined(body: Block, call: Op, callee: Block) -> Block:
    copy = cloned(callee, dict(zip(callee.arguments, call.reads, strict=True)))
    return rewritten(with_op_replaced(body, call, *copy.ops), dict(zip(call.results, copy.yields, strict=True)))


def _with_own_arguments(function: Op, edit: BodyEdit) -> dict[Op, Op | None]:
    return {function: modules.with_body(function, without_dead_ops(edit()))}


def _with_body(function: Op, edit: BodyEdit) -> dict[Op, Op | None]:
    return {function: modules.with_body(function, tidied(edit()))}


def tidied(body: Block) -> Block:
    """The body without its dead ops and unused arguments."""
    body = without_dead_ops(body)
    return replace(body, arguments=tuple(argument for argument in body.arguments if argument in body.used_values))


def is_transform_script(op: Op) -> bool:
    return any(inner.name.startswith("transform.") for inner in (op, *modules.children(op)))


def _spans(length: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each half of a list, then of each quarter, and so on down to single items."""
    width = length
    while width:
        width = (width + 1) // 2
        yield from ((start, min(start + width, length)) for start in range(0, length, width))
        width *= width > 1


def _keep_only(module: Op, function: Op) -> dict[Op, Op | None]:
    """A transform script stays, since a pass may need it."""
    needed, outer = modules.with_symbols_used(function, module), modules.children(module)
    if function not in outer:
        return {module: modules.module_of(needed, like=module)}
    return {op: None for op in outer if op not in needed and not is_transform_script(op)}


def fewer_ops(body: Block) -> Iterator[BodyEdit]:
    if len(body.yields) > 1:
        yield from (partial(replace, body, yields=(value,)) for value in body.yields)
    ops = [op for op in body.ops if not isinstance(op, Constant)]
    yield from (partial(_remove, body, ops[start:stop]) for start, stop in _spans(len(ops)))
    outer = set(body.ops)
    for op in body.walk():
        if op in outer and isinstance(op, Constant):
            yield partial(_remove, body, [op])
        if op not in outer and not op.results:
            yield partial(with_op_replaced, body, op)
        if len(op.results) == 1:
            alike = (operand for operand in dict.fromkeys(op.reads) if operand.type == op.results[0].type)
            yield from (partial(_bypassed, body, op, operand) for operand in alike)
        if isinstance(op, Structured) and op.name == GENERIC:
            unused = (at for at in range(len(op.inputs)) if op.body.arguments[at] not in op.body.used_values)
            yield from (partial(with_op_replaced, body, op, _without_input(op, at)) for at in unused)


def _bypassed(body: Block, op: Op, operand: Value) -> Block:
    return rewritten(with_op_replaced(body, op), {op.results[0]: operand})


def _remove(body: Block, ops: list[Op]) -> Block:
    """What the ops gave to others becomes arguments. If they gave a result, the values that they read are returned."""
    lost = [result for op in ops for result in op.results]
    gone, removed = set(lost), set(ops)
    kept = [value for value in body.yields if value not in gone]
    if len(kept) < len(body.yields):
        computed = {result for op in body.ops if not isinstance(op, Constant) for result in op.results} - gone
        kept += dict.fromkeys(value for op in ops for value in captured_values(op) if value in computed)
        if not kept:
            raise CannotEditError
    return Block((*body.arguments, *lost), tuple(op for op in body.ops if op not in removed), tuple(kept))


def _without_input(op: Structured, at: int) -> Structured:
    body = replace(op.body, arguments=op.body.arguments[:at] + op.body.arguments[at + 1 :])
    return replace(op, inputs=op.inputs[:at] + op.inputs[at + 1 :], maps=op.maps[:at] + op.maps[at + 1 :], body=body)
