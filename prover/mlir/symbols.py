"""What the functions of a module can refer to: other functions, globals, and the blobs of resources."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from prover.ir import limits, modules, syntax
from prover.ir.ops import Op, UnsupportedError
from prover.mlir.lifting import Lifter, resource_section

RESOURCE = re.compile(rf"dense_resource<({syntax.STRING}|[^>]*)>")
_BLOB = re.compile(rf'^      ({syntax.STRING}|[^\s:]+): "0x', re.MULTILINE)
# A blob starts with four bytes that give its alignment.
_ALIGNMENT_DIGITS = 8
GLOBAL_LOADS = ("util.global.load", "ml_program.global_load", "ml_program.global_load_const")
CALLS = ("func.call", "util.call")
INITIALIZER = "util.initializer"


class Resources:
    def __init__(self, module: Any) -> None:
        self._module = module

    @cached_property
    def _blobs(self) -> dict[str, bytes]:
        text = resource_section(self._module).partition("\n    builtin: {\n")[2].partition("\n    }")[0]
        return {
            entry[1]: bytes.fromhex(text[entry.end() + _ALIGNMENT_DIGITS : text.index('"', entry.end())])
            for entry in _BLOB.finditer(text)
        }

    def get(self, name: str) -> bytes | None:
        return self._blobs.get(name)

    def by_content(self, text: str) -> str:
        """With a digest for the name of each resource that has a blob, since a name says nothing of what it holds."""

        def renamed(found: re.Match[str]) -> str:
            data = self.get(found[1])
            return found[0] if data is None else f"dense_resource<{hashlib.sha256(data).hexdigest()}>"

        return RESOURCE.sub(renamed, text) if "dense_resource<" in text else text


class Symbols:
    """The symbols of one module. Each of its ops is lifted once, when it is first asked for."""

    def __init__(self, holder: Any, lifter: Lifter, resources: Resources, outer: "Symbols | None") -> None:
        self._outer = outer
        self._ops, self._lifter, self.resources = list(children(holder)), lifter, resources
        self._named = {name: op for op in self._ops if (name := symbol_of(op))}
        self._lifted: dict[Any, Op] = {}
        self._callees: dict[Op, set[Op]] = {}
        self._uses: dict[Op, list[str]] = {}

    def lifted(self, op: Any) -> Op:
        """Raises `UnsupportedError` if the op is past a limit, as do the other methods."""
        if op not in self._lifted:
            if not self._lifter.is_short and any(islice(_inner_ops(op), limits.MAX_OPS, None)):
                what = f"this function is past the limit of {limits.MAX_OPS} ops; split it into smaller ones"
                raise UnsupportedError(what, self._lifter.place(op.location))
            self._lifted[op] = self._lifter.lift(op)
        return self._lifted[op]

    def get(self, name: str) -> Op | None:
        return self.lifted(self._named[name]) if name in self._named else None

    def reachable_from(self, users: Iterable[Op]) -> list[Op]:
        """The symbols that these ops name, and those that they name in turn."""
        todo, found = [(self, user) for user in users], dict[Op, None]()
        for scope, user in todo:
            if user not in self._uses:
                self._uses[user] = modules.symbols_used(user)
            for name in self._uses[user]:
                if (home := scope._home_of(name)) and (op := home.get(name)) and op not in found:
                    found[op] = None
                    todo.append((home, op))
        return list(found)

    def _home_of(self, name: str) -> "Symbols | None":
        """Some ops, such as `ml_program.global_load`, also look in the modules around their own."""
        return self if name in self._named else self._outer and self._outer._home_of(name)

    @cached_property
    def initializers(self) -> list[Op]:
        return [self.lifted(op) for op in self._ops if op.name == INITIALIZER]

    def called_from(self, *callers: Op) -> set[Op]:
        """Directly or not."""
        todo, found = list(callers), set[Op]()
        for user in todo:
            if user not in self._callees:
                calls = (op for block in user.blocks for op in block.walk() if op.name in CALLS)
                self._callees[user] = set(filter(None, map(self.get, set(map(target_of, calls)))))
            todo += (new := self._callees[user] - found)
            found |= new
        return found

    @cached_property
    def escaping(self) -> set[str]:
        """The symbols that are named by anything but a call in a function, and so may be entered in other ways."""
        names: set[str] = set()
        for outer in (op for op in self._ops if op.name != "builtin.module"):
            ops = self.lifted(outer).walk()
            others = (op for op in ops if op.name not in CALLS or not is_function(outer))
            names.update(name for op in others for name in modules.symbols_named(op))
        return names

    @cached_property
    def maybe_written(self) -> set[str]:
        """The symbols that some op other than a load names. An initializer may set even an immutable global."""
        bodies = (block for op in self._ops if op.name != "builtin.module" for block in self.lifted(op).blocks)
        others = (op for block in bodies for op in block.walk() if op.name not in GLOBAL_LOADS)
        return {name for op in others for name in modules.symbols_named(op)}


def target_of(op: Op) -> str:
    """The symbol that a call or a load names. A nested one keeps its `::`, and so matches none."""
    text = op.properties.get("callee") or op.properties.get("global") or op.properties.get("name", "")
    return text.removeprefix("@").strip('"')


def symbol_of(op: Any) -> str:
    return str(op.attributes["sym_name"]).strip('"') if "sym_name" in op.attributes else ""


def is_function(op: Any) -> bool:
    return "function_type" in op.attributes and op.name != INITIALIZER


def children(parent: Any) -> Iterator[Any]:
    """The ops in the regions of an op, without transform scripts, which are never checked."""
    ops = (view.operation for region in parent.regions for block in region.blocks for view in block.operations)
    return (op for op in ops if not op.name.startswith("transform."))


def _inner_ops(parent: Any) -> Iterator[Any]:
    todo = [parent]
    while todo:
        for op in children(todo.pop()):
            yield op
            todo.append(op)
