"""Finds and replaces the functions of a lifted module. The module and its functions are opaque ops."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from prover.ir import syntax
from prover.ir.graph import with_regions
from prover.ir.ops import Block, Op, Opaque

T = TypeVar("T")
_SYMBOL_USE = re.compile(rf"@({syntax.STRING}|[\w.$-]+)")


def children(op: Op) -> list[Op]:
    return [child for block in op.blocks for child in block.ops]


def _attribute(op: Op, name: str) -> str:
    return op.properties.get(name) or op.attributes.get(name, "")


def symbol(op: Op) -> str:
    return _attribute(op, "sym_name").strip('"')


def by_unique_name(named: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Functions in unnamed modules may share a name. The second `f` is then called `f#2`."""
    found: dict[str, T] = {}
    repeats: Counter[str] = Counter()
    for own_name, function in named:
        name = own_name
        while name in found:
            repeats[own_name] += 1
            name = f"{own_name}#{repeats[own_name] + 1}"
        found[name] = function
    return found


def functions(module: Op) -> dict[str, Op]:
    """Each function with a body, by the name in its result: `inner::f` in a nested module, `f#2` for a repeat."""
    return by_unique_name(_functions(module, ""))


def _functions(parent: Op, prefix: str) -> Iterator[tuple[str, Op]]:
    for op in children(parent):
        if op.name.startswith("transform."):
            continue
        if not _attribute(op, "function_type"):
            yield from _functions(op, f"{prefix}{symbol(op)}::" if symbol(op) else prefix)
        elif op.blocks:
            yield prefix + symbol(op), op


def has_one_block(function: Op) -> bool:
    return function.name in ("func.func", "util.func") and len(function.blocks) == 1


def with_body(function: Op, body: Block) -> Op:
    """The signature follows the body. If it changes, what was said of arguments and results goes."""
    assert isinstance(function, Opaque)
    old, properties = function.blocks[0], dict(function.properties)
    signatures = [[", ".join(str(v.type) for v in side) for side in (b.arguments, b.yields)] for b in (old, body)]
    if signatures[0] != signatures[1]:
        properties["function_type"] = "({}) -> ({})".format(*signatures[1])
        for name in ("arg_attrs", "res_attrs", "tied_operands"):
            properties.pop(name, None)
    return replace(function, regions=((replace(body, terminator=old.terminator),),), properties=properties)


def renamed(function: Op, name: str) -> Op:
    return replace(function, properties={**function.properties, "sym_name": f'"{name}"'})


def with_ops_replaced(module: Op, changes: Mapping[Op, Op | None]) -> Op:
    """Replaces ops at any depth outside of functions. None takes an op away."""

    def changed(block: Block) -> Block:
        ops = (changes[op] if op in changes else with_ops_replaced(op, changes) for op in block.ops)
        return replace(block, ops=tuple(filter(None, ops)))

    if replacement := changes.get(module):
        return replacement
    return module if _attribute(module, "function_type") else with_regions(module, changed)


def module_of(ops: list[Op], like: Op | None = None) -> Op:
    """A module of these ops, with the attributes of the module `like`."""
    return Opaque(
        "builtin.module", "", (), regions=((Block((), tuple(ops), ()),),), attributes=like.attributes if like else {}
    )


def symbols_named(op: Op) -> list[str]:
    """The symbols in the op's own attributes."""
    texts = (*op.properties.values(), *op.attributes.values())
    return [name.strip('"') for text in texts if "@" in text for name in _SYMBOL_USE.findall(text)]


def symbols_used(op: Op) -> list[str]:
    """The symbols that the op names, or that an op in its regions does."""
    return list(dict.fromkeys(name for inner in op.walk() for name in symbols_named(inner)))


def with_symbols_used(function: Op, module: Op) -> list[Op]:
    """The function, among the functions and globals beside it that it needs, and the initializers of these."""
    holders = (op for op in module.walk() if function in children(op))
    siblings = children(next(holders))
    by_symbol, needed = {symbol(op): op for op in siblings if symbol(op)}, [function]
    for user in needed:
        needed += [op for op in map(by_symbol.get, symbols_used(user)) if op and op not in needed]
        if user.name == "util.global":
            setters = (op for op in siblings if op.name == "util.initializer" and symbol(user) in symbols_used(op))
            needed += [op for op in setters if op not in needed]
    return [op for op in siblings if op in needed]
