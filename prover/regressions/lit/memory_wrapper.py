"""For `run.mlir`: calls a function on memrefs from one that takes and gives tensors, as the prover sees it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from prover.dialects.affine import AffineApply
from prover.dialects.bufferization import Materialize, ToBuffer, ToTensor
from prover.dialects.memref import buffers, views
from prover.dialects.memref.boundary import Bind
from prover.dialects.memref.building import FormulaBuilder, tensor_of
from prover.dialects.memref.layouts import is_row_major, open_layout, static_layout
from prover.dialects.memref.observations import Observation, Threaded
from prover.dialects.tensor.reshapes import Dim
from prover.ir import affine
from prover.ir.graph import rewritten, with_regions
from prover.ir.ops import Mixed, Op, Value
from prover.ir.types import INDEX, MemRefType, Type, element_type, static_shape
from prover.refinement.memref.passing import Passed
from prover.refinement.search.inputs import Input
from prover.regressions.lit.lines import Lines


class NoLayoutError(Exception):
    pass


def with_memory_passes(lowering: Sequence[str], program: str) -> list[str]:
    is_needed = re.search(r"\b(bufferization\.(clone|dealloc)|memref\.realloc)\b", program)
    return [lowering[0] + " --expand-realloc --convert-bufferization-to-memref" * bool(is_needed), *lowering[1:]]


def with_plain_conversions(op: Op, function: Threaded, input_: Input) -> Op:
    """`to_buffer` and `to_tensor` become the copies that they mean, so that no bufferization decides otherwise."""
    numbers = {argument: datum.at(0) or 0 for argument, datum in zip(function.body.arguments, input_, strict=True)}
    binds = (one for one in function.on_buffers.walk() if isinstance(one, Bind) and one.name.endswith(".to_buffer"))
    layouts = iter([[numbers[entry] for entry in bind.layout] for bind in binds])

    def copied(inner: Op) -> Sequence[Op]:
        out = FormulaBuilder(inner.location)
        if isinstance(inner, ToTensor):
            copy = out.value(buffers.Alloc, _plain(inner.source.type), _sizes(inner.source, views.Dim, out))
            out.op(buffers.Copy, [], inner.source, copy)
            return [*out.ops, replace(inner, source=copy, is_writable=True, properties={"restrict": "unit"})]
        if isinstance(inner, ToBuffer):
            _allocate(inner.results[0], _sizes(inner.source, Dim, out), next(layouts, []), out)
            out.op(Materialize, [], inner.source, inner.results[0], properties={"writable": "unit"})
        return out.ops or [inner]

    return with_regions(op, lambda block: rewritten(block, {}, copied))


def _plain(type_: Type) -> MemRefType:
    assert isinstance(type_, MemRefType)
    return replace(type_, layout=None)


def _sizes(source: Value, dim_op: type[Op], out: FormulaBuilder) -> Mixed:
    shape = enumerate(static_shape(source.type))
    return tuple(out.value(dim_op, INDEX, source, out.index(dim)) if size is None else size for dim, size in shape)


def _allocate(result: Value, sizes: Mixed, given: Sequence[int], out: FormulaBuilder) -> None:
    layout, rest = static_layout(result.type), iter(given)
    if is_row_major(result.type) or (not given and layout == open_layout(len(sizes))):
        dense = out.value(buffers.Alloc, _plain(result.type), sizes)
        out.ops.append(views.Cast("memref.cast", "", (result,), dense))
        return
    stated = (layout.offset, *layout.strides)
    if stated.count(None) != len(given):
        raise NoLayoutError(result.type)
    numbers = [next(rest) if entry is None else entry for entry in stated]
    extent: affine.Expr = numbers[0] + 1
    for dim, stride in enumerate(numbers[1:]):
        extent = affine.Binary("+", extent, affine.Binary("*", affine.Position(dim), abs(stride)))
    size = out.value(AffineApply, INDEX, (extent,), tuple(map(out.index, sizes)), len(sizes))
    whole = out.value(buffers.Alloc, replace(_plain(result.type), shape=(None,)), (size,))
    offset, *strides = (out.index(n) if entry is None else n for n, entry in zip(numbers, stated, strict=True))
    out.ops.append(views.Reinterpret("memref.reinterpret_cast", "", (result,), whole, (offset,), sizes, tuple(strides)))


def with_settable_contents(op: Op) -> Op:
    """A global whose contents are an input gets room of its own, to which the wrapper writes them."""
    if op.name != "memref.global" or op.properties.get("initial_value", "unit") != "unit":
        return op
    properties = {name: text for name, text in op.properties.items() if name != "constant"}
    return replace(op, properties={**properties, "initial_value": "unit"})


def own_symbol(side: str, symbol: str) -> str:
    """Both sides stand in one module."""
    return f"@{side}_" + re.sub(r"\W", lambda found: f"_{ord(found[0]):x}", symbol.removeprefix("@").strip('"'))


class Wrapper:
    """`@side` lays out its arguments in memory, calls `@side.on_memory`, and gives what the caller can see."""

    def __init__(
        self, side: str, function: Threaded, passed: Sequence[Passed], callee: Op, symbols: Sequence[str]
    ) -> None:
        self._out = out = Lines()
        self._side, body = side, callee.blocks[0]
        self._views: dict[int, tuple[str, Type]] = {}
        self._finals: dict[str, tuple[str, Type]] = {}
        arguments = []
        for number, one in enumerate(passed):
            name = f"%arg{number}"
            if one.layout:
                is_global = number >= len(body.arguments) and own_symbol(side, one.declared.name) in symbols
                name = self._lay_out(number, one, function.body.arguments[number].type, is_global)
            if number < len(body.arguments):
                is_tensor = one.layout and not isinstance(body.arguments[number].type, MemRefType)
                arguments.append(self._snapshot(name, one.declared.type) if is_tensor else name)
        self._results = [(out.fresh("result"), value.type) for value in body.yields]
        types = (", ".join(str(value.type) for value in values) for values in (body.arguments, body.yields))
        call = "func.call @{}.on_memory({}) : ({}) -> ({})".format(side, ", ".join(arguments), *types)
        out.lines.append(f"{', '.join(name for name, _ in self._results)} = " * bool(self._results) + call)
        seen = [self._observe(*one) for one in zip(function.observations, function.on_buffers.yields, strict=True)]
        returned = ", ".join(str(value.type) for value in function.body.yields)
        out.lines.append(f"return {', '.join(seen)} : {returned}" if seen else "return")
        head = ", ".join(f"%arg{number}: {value.type}" for number, value in enumerate(function.body.arguments))
        self.text = out.as_function(f"@{side}({head}) -> ({returned})")

    def _lay_out(self, number: int, one: Passed, given: Type, is_global: bool) -> str:
        out, type_, layout = self._out, one.declared.type, one.layout
        assert layout and isinstance(type_, MemRefType)
        if isinstance(type_.layout, str):
            raise NoLayoutError(type_)
        flat = replace(type_, shape=(None,), layout=None)
        typed = replace(flat, element=element_type(given))
        count = one.datum.shape[0] if one.is_whole_buffer else max(layout.span.stop, 1)
        if is_global:
            whole = view = out.define(
                "global", f"memref.get_global {own_symbol(self._side, one.declared.name)} : {type_}"
            )
        else:
            scale = 1 if typed == flat else (typed.element.width + 7) // 8 * 2
            whole = out.define("buffer", f"memref.alloc({out.index(count * scale)}) : {flat}")
            static = static_layout(type_)
            lists = [
                ", ".join(
                    str(n) if entry is not None else out.index(n) for n, entry in zip(numbers, stated, strict=True)
                )
                for numbers, stated in (
                    ([layout.offset], [static.offset]),
                    (layout.sizes, type_.shape),
                    (layout.strides, static.strides),
                )
            ]
            window = "offset: [{}], sizes: [{}], strides: [{}]".format(*lists)
            view = out.define("view", f"memref.reinterpret_cast {whole} to {window} : {flat} to {type_}")
        if typed != flat:
            whole = out.define("buffer", f"memref.view {whole}[{out.index(0)}][{out.index(count)}] : {flat} to {typed}")
        target, target_type = (whole, typed) if one.is_whole_buffer else (view, type_)
        types = f"({given}, {target_type}) -> ()"
        out.lines.append(f"bufferization.materialize_in_destination %arg{number} in writable {target} : {types}")
        self._views[number], self._finals[one.declared.name] = (view, type_), (target, target_type)
        return view

    def _dims(self, memref: str, type_: Type) -> list[str]:
        dims = (dim for dim, size in enumerate(static_shape(type_)) if size is None)
        return [self._out.define("size", f"memref.dim {memref}, {self._out.index(dim)} : {type_}") for dim in dims]

    def _snapshot(self, memref: str, type_: Type) -> str:
        out, plain = self._out, replace(_plain(type_), space="")
        copy = out.define("copy", f"memref.alloc({', '.join(self._dims(memref, type_))}) : {plain}")
        out.lines.append(f"linalg.copy ins({memref} : {type_}) outs({copy} : {plain})")
        return out.define(
            "contents", f"bufferization.to_tensor {copy} restrict writable : {plain} to {tensor_of(type_)}"
        )

    def _is_same(self, *memrefs: tuple[str, Type]) -> str:
        starts = (f"memref.extract_aligned_pointer_as_index {name} : {type_} -> index" for name, type_ in memrefs)
        return self._out.arith("cmpi eq,", *(self._out.define("start", start) for start in starts))

    def _observe(self, what: Observation, value: Value) -> str:
        out = self._out
        name, type_ = self._finals[what.subject] if what.result is None else self._results[what.result]
        if what.kind == "sharing":
            return self._is_same(self._results[int(what.subject.split()[1])], (name, type_))
        if what.kind in ("life", "writable"):
            return out.index(-1)
        if what.kind == "owner":
            found = out.index(-1)
            for number, view in self._views.items():
                found = out.define(
                    "owner", f"arith.select {self._is_same(view, (name, type_))}, {out.index(number)}, {found} : index"
                )
            return found
        if what.kind in ("positions", "layout"):
            return self._positions(name, type_, value.type)
        if isinstance(type_, MemRefType):
            name, type_ = self._snapshot(name, type_), tensor_of(type_)
        return name if type_ == value.type else out.define("result", f"tensor.cast {name} : {type_} to {value.type}")

    def _positions(self, memref: str, type_: Type, result: Type) -> str:
        out, rank, parts = self._out, len(static_shape(type_)), self._out.fresh("metadata")
        types = ", ".join([str(replace(_plain(type_), shape=())), *["index"] * (2 * rank + 1)])
        out.lines.append(f"{parts}:{2 * rank + 2} = memref.extract_strided_metadata {memref} : {type_} -> {types}")
        body, position = out.nested(), f"{parts}#1"
        index = [body.fresh("i") for _ in range(rank)]
        for dim, at in enumerate(index):
            position = body.arith("addi", position, body.arith("muli", at, f"{parts}#{rank + 2 + dim}"))
        body.lines.append(f"tensor.yield {position} : index")
        out.generate(name := out.fresh("positions"), result, self._dims(memref, type_), index, body)
        return name
