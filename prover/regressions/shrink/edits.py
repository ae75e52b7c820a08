"""The edits that the reducer tries, the boldest first, and those of them that take ops away. Runs in a worker.

An edit need not keep the program's meaning, nor even be valid: the verifier and the rerun judge it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import Any

from iree.compiler import ir as mlir

from prover.ir.ops import UnsupportedError
from prover.ir.source import ReadError
from prover.regressions import programs
from prover.regressions.shrink.mutation import CannotEditError, dps_inputs, is_used, rebuild, set_signature
from prover.regressions.shrink.ranks import lower_ranks
from prover.regressions.shrink.sizes import smaller_sizes

Edit = Callable[[], object]


def edited(text: str, function: str | None, first: int) -> tuple[int, str, str | None] | None:
    """The first edit from number `first` on that verifies: its number, its text, and the function's name there."""
    for number in count(first):
        try:
            module = programs.parse(text)
        except (ReadError, UnsupportedError):
            break
        with module.context, mlir.Location.unknown():
            functions = programs.functions(module)
            subject = functions.get(function or "")
            edit = next(islice(_edits(module, functions, subject), number, None), None)
            if edit is None:
                break
            with suppress(CannotEditError, mlir.MLIRError):
                edit()
                for each in programs.functions(module).values():
                    _tidy(each)
                module.operation.verify()
                name = next((name for name, op in programs.functions(module).items() if op == subject), None)
                if (smaller := programs.printed(module, text)) != text:
                    return number, smaller, name
    return None


def _edits(module: Any, functions: dict[str, Any], subject: Any) -> Iterator[Edit]:
    others = [function for function in functions.values() if function != subject]
    if subject is not None:
        yield partial(_keep_only, module, subject)
    if subject is not None or len(others) > 1:
        for start, stop in _spans(len(others)):
            yield partial(_erase, others[start:stop])
    for function in others if subject is None else [subject]:
        if function.name in ("func.func", "util.func") and len(function.regions[0].blocks) == 1:
            yield from _fewer_ops(function)
            yield from lower_ranks(function)
            yield from smaller_sizes(function)


def _spans(length: int) -> Iterator[tuple[int, int]]:
    """Halves, then quarters, and so on down to single items."""
    width = length
    while width:
        width = (width + 1) // 2
        yield from ((start, min(start + width, length)) for start in range(0, length, width))
        width *= width > 1


def _keep_only(module: Any, function: Any) -> None:
    if function != (first := programs.children(module.operation)[0]):
        function.move_before(first)
    _erase(programs.children(module.operation)[1:])


def _erase(ops: list[Any]) -> None:
    if any(is_used(result) for op in ops for result in op.results):
        raise CannotEditError
    for op in ops:
        op.erase()


def _fewer_ops(function: Any) -> Iterator[Edit]:
    *ops, last = programs.children(function)
    if len(last.operands) > 1:
        yield from (partial(_return, function, [value]) for value in last.operands)
    ops = [op for op in ops if len(op.results) and op.name != "arith.constant"]
    for start, stop in _spans(len(ops)):
        yield partial(_remove, function, ops[start:stop])
    for op in programs.descendants(function):
        if op.name == "arith.constant" and op.parent == function:
            yield partial(_remove, function, [op])
        if len(op.results) == 1:
            for operand in dict.fromkeys(op.operands):
                if operand.type == op.results[0].type:
                    yield partial(op.results[0].replace_all_uses_with, operand)
        if op.name == "linalg.generic":
            unused = (at for at in range(dps_inputs(op)) if not is_used(op.regions[0].blocks[0].arguments[at]))
            yield from (partial(_drop_input, op, at) for at in unused)


def _return(function: Any, values: list[Any]) -> None:
    rebuild(programs.children(function)[-1], values)


def _remove(function: Any, ops: list[Any]) -> None:
    """What the ops gave to others becomes arguments. If they gave a result, the values that they read are returned."""
    block, last = function.regions[0].blocks[0], programs.children(function)[-1]
    lost = {result for op in ops for result in op.results}
    kept = [value for value in last.operands if value not in lost]
    if len(kept) < len(last.operands):
        read = dict.fromkeys(value for op in ops for value in op.operands if value not in lost)
        kept += [value for value in read if isinstance(value, mlir.OpResult) and value.owner.name != "arith.constant"]
        if not kept:
            raise CannotEditError
        _return(function, kept)
    for op in reversed(ops):
        for result in filter(is_used, op.results):
            result.replace_all_uses_with(block.add_argument(result.type, mlir.Location.unknown()))
        op.erase()


def _drop_input(op: Any, position: int) -> None:
    def without(items: Any) -> list[Any]:
        return [item for at, item in enumerate(items) if at != position]

    op.regions[0].blocks[0].erase_argument(position)
    op.attributes["indexing_maps"] = mlir.ArrayAttr.get(without(op.attributes["indexing_maps"]))
    rebuild(op, without(op.operands), [dps_inputs(op) - 1, len(op.operands) - dps_inputs(op)])


def _tidy(function: Any) -> None:
    """Drops dead ops and unused arguments."""
    if function.name not in ("func.func", "util.func") or len(function.regions[0].blocks) != 1:
        return
    for op in reversed(list(programs.descendants(function))):
        if len(op.results) and not any(map(is_used, op.results)):
            op.erase()
    block = function.regions[0].blocks[0]
    for at in reversed(range(len(block.arguments))):
        if not is_used(block.arguments[at]):
            block.erase_argument(at)
    set_signature(function)
