"""The attributes of a function, its arguments and results, and the modules around it. None of them is modelled."""

import re
from collections.abc import Collection
from typing import Any

from prover.ir import syntax
from prover.ir.ops import Op

# These steer a compiler or name things. Any other may be a promise, as `llvm.range` is, whose breach is undefined.
_HARMLESS = re.compile(
    r"sym_name|sym_visibility|function_type|arg_attrs|res_attrs|no_inline|inlining_policy|llvm\.emit_c_interface"
    r"|transform\.with_named_sequence|gpu\.container_module|torch\.debug_module_name"
    r"|tf_saved_model\.(exported_names|index_path|semantics)"
    r"|iree\.(abi\.(stub|model|name)|reflection)|stream\.affinity\.default|hal\.device\.targets|tosa\.target_env"
)
# MLIR takes such a value for the data layout, under any name.
_DATA_LAYOUT = "#dlti.dl_spec<"
_INDEX_ENTRY = re.compile(r"\bindex\s*[=,]\s*(\w+)")
_RESTRICTS_VALUES = ("llvm.range", "llvm.nofpclass", "stream.values", "stream.alignment")
_FLUSHES_SUBNORMALS = re.compile(r"denormal.*(preserve.?sign|positive.?zero|dynamic)")

# The value of each attribute, by its name and by what it stands on, such as ("llvm.range", "argument 0").
Promises = dict[tuple[str, str], str]


def promises_of(function: Any) -> Promises:
    holders = [("the function", function.attributes)]
    for role, name in (("argument", "arg_attrs"), ("result", "res_attrs")):
        if name in function.attributes:
            holders += [(f"{role} {at}", attributes) for at, attributes in enumerate(function.attributes[name])]
    parent, place = function.parent, "the module"
    while parent is not None:
        holders.append((place, parent.attributes))
        parent, place = parent.parent, f"the module around {place}"
    named = ((place, attributes[at]) for place, attributes in holders for at in range(len(attributes)))
    return {(one.name, place): str(one.attr) for place, one in named if not _HARMLESS.fullmatch(one.name)}


def makes_promises(callee: Op) -> bool:
    """Such attributes would be lost if the body stood in place of a call. Also for the call itself."""
    names = (callee.properties.keys() | callee.attributes.keys()) - {"callee", "tied_operands"}
    for name in ("arg_attrs", "res_attrs"):
        names.update(*map(syntax.dictionary, syntax.entries(callee.properties.get(name, "[]"))))
    return not all(map(_HARMLESS.fullmatch, names))


def obstacle(before: Promises, after: Promises, tensors: Collection[int]) -> str | None:
    """Why two functions with these attributes cannot be compared. AFTER is free to drop a promise.

    `tensors` numbers the arguments that are tensors in AFTER.
    """
    if freed := (read_only_arguments(before) - read_only_arguments(after)).intersection(tensors):
        return f"AFTER lets bufferization overwrite argument {min(freed)}, which BEFORE marks as not writable"
    for (name, place), value in after.items():
        if before.get((name, place)) != value:
            change = "changes" if (name, place) in before else "adds"
            return f"AFTER {change} the attribute `{name}` of {place}, which is not modelled and may be a promise"
    for (name, place), value in before.items():
        if value.startswith(_DATA_LAYOUT) and set(_INDEX_ENTRY.findall(value)) - {"64"}:
            return f"`{name}` of {place} gives `index` other than 64 bits, which is not modelled"
        if _FLUSHES_SUBNORMALS.search(f"{name} {value}"):
            return f"`{name}` of {place} may flush subnormal floats to zero, which is not modelled"
    return None


def restriction(before: Promises) -> str | None:
    """An attribute that may rule out the very input on which the two sides differ."""
    return next((f"`{name}` of {place}" for name, place in before if name in _RESTRICTS_VALUES), None)


def rules_out_poison(before: Promises) -> bool:
    return any(name == "llvm.noundef" for name, _ in before)


def read_only_arguments(before: Promises) -> set[int]:
    """The tensors that bufferization must not overwrite."""
    marked = (place for (name, place), value in before.items() if (name, value) == ("bufferization.writable", "false"))
    return {int(place.split()[1]) for place in marked if place.startswith("argument")}
