"""Random programs on strided memrefs, each with an input on which it is defined. numpy keeps track of the views."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np


def memref(rank):
    return f"memref<{'?x' * rank}i32, strided<[{', '.join('?' * rank)}], offset: ?>>"


@dataclass
class View:
    name: str
    # Each element is its own position in the buffer.
    positions: np.ndarray
    buffer: int

    @property
    def type(self):
        return memref(self.positions.ndim)


@dataclass
class MemoryProgram:
    generator: object
    lines: list = field(default_factory=list)
    # For a memref: the size of its buffer, its offset, its sizes and its strides. For an index: its value.
    arguments: list = field(default_factory=list)
    views: list = field(default_factory=list)
    results: list = field(default_factory=list)

    def text(self, name="f"):
        head = ", ".join(f"%arg{at}: {type_}" for at, type_ in enumerate(self.argument_types))
        names, types = (", ".join(column) for column in zip(*self.results, strict=True))
        return "\n".join(
            [f"func.func @{name}({head}) -> ({types}) {{", *self.lines, f"return {names} : {types}", "}\n"]
        )

    @property
    def argument_types(self):
        return ["index" if isinstance(one, int) else memref(len(one[2])) for one in self.arguments]

    def define(self, op):
        self.lines.append(f"{(name := f'%v{len(self.lines)}')} = {op}")
        return name

    def index(self, number):
        if self.generator.random() < 0.75:
            return self.define(f"arith.constant {number} : index")
        self.arguments.append(int(number))
        return f"%arg{len(self.arguments) - 1}"

    def indices(self, numbers):
        return ", ".join([self.index(number) for number in numbers])

    def add(self, op, positions, source):
        self.views.append(View(self.define(op), positions, source.buffer))
        return self.views[-1]

    def any_view(self, least_rank=0):
        fitting = [view for view in self.views if view.positions.ndim >= least_rank]
        return self.generator.choice(fitting[-2:] if self.generator.random() < 0.6 else fitting)

    def any_index(self, view):
        return self.indices([self.generator.randrange(size) for size in view.positions.shape])

    def argument(self):
        draw = self.generator
        sizes = [draw.choice((1, 2, 2, 3, 4)) for _ in range(draw.randint(1, 3))]
        strides, span = [0] * len(sizes), draw.choice((1, 1, 2))
        for dim in draw.sample(range(len(sizes)), len(sizes)) if draw.random() < 0.3 else reversed(range(len(sizes))):
            strides[dim], span = span, span * sizes[dim] + draw.choice((0, 0, 1))
        offset = draw.choice((0, 1, 3))
        self.arguments.append((offset + span, offset, tuple(sizes), tuple(strides)))
        self.views.append(View(f"%arg{len(self.arguments) - 1}", _window(offset, sizes, strides), len(self.views)))

    def subview(self, source=None, sizes=None):
        draw, source = self.generator, source or self.any_view(1)
        shape, is_free = source.positions.shape, sizes is None
        sizes = sizes or [draw.randint(1, size) for size in shape]
        steps = [
            draw.choice([by for by in (1, 1, 2, -1) if (n - 1) * abs(by) < size])
            for n, size in zip(sizes, shape, strict=True)
        ]
        lows = [draw.randrange(size - (n - 1) * abs(by)) for n, by, size in zip(sizes, steps, shape, strict=True)]
        offsets = [low + (n - 1) * max(-by, 0) for low, n, by in zip(lows, sizes, steps, strict=True)]
        positions = source.positions[
            np.ix_(*(at + by * np.arange(n) for at, n, by in zip(offsets, sizes, steps, strict=True)))
        ]
        dropped = tuple(dim for dim, n in enumerate(sizes) if n == 1 and is_free and draw.random() < 0.4)
        written = ", ".join(["1" if dim in dropped else self.index(n) for dim, n in enumerate(sizes)])
        window = f"[{self.indices(offsets)}] [{written}] [{self.indices(steps)}]"
        positions = positions.squeeze(dropped)
        return self.add(
            f"memref.subview {source.name}{window} : {source.type} to {memref(positions.ndim)}", positions, source
        )

    def transpose(self):
        source = self.any_view(1)
        order = self.generator.sample(range(rank := source.positions.ndim), rank)
        old, new = (", ".join(f"d{dim}" for dim in dims) for dims in (range(rank), order))
        op = f"memref.transpose {source.name} ({old}) -> ({new}) : {source.type} to {source.type}"
        self.add(op, source.positions.transpose(order), source)

    def expand(self):
        """Only one size of a group is dynamic, since MLIR cannot lower more."""
        source = self.any_view(1)
        shape = source.positions.shape
        dim = self.generator.randrange(len(shape))
        inner = self.generator.choice([n for n in range(1, 5) if shape[dim] % n == 0])
        sizes = [*shape[:dim], shape[dim] // inner, inner, *shape[dim + 1 :]]
        written = ", ".join([str(n) if at == dim + 1 else self.index(n) for at, n in enumerate(sizes)])
        type_ = memref(len(sizes)).replace(
            "?x" * len(sizes), "".join(f"{inner}x" if at == dim + 1 else "?x" for at in range(len(sizes)))
        )
        op = f"memref.expand_shape {source.name} {_groups(len(sizes), dim)} output_shape [{written}]"
        exact = self.define(f"{op} : {source.type} into {type_}")
        self.add(f"memref.cast {exact} : {type_} to {memref(len(sizes))}", source.positions.reshape(sizes), source)

    def collapse(self):
        source = self.any_view(1)
        shape = source.positions.shape
        for dim in range(len(shape) - 1):
            positions = source.positions.reshape(*shape[:dim], -1, *shape[dim + 2 :])
            if shape[dim + 1] > 1 and len(np.unique(np.diff(positions, axis=dim))) == 1:
                types = f"{source.type} into {memref(len(shape) - 1)}"
                self.add(f"memref.collapse_shape {source.name} {_groups(len(shape), dim)} : {types}", positions, source)
                return

    def reinterpret(self):
        """Within the positions that the source spans, and so within its buffer."""
        source, draw = self.any_view(), self.generator
        low, count = source.positions.min(), np.ptp(source.positions) + 1
        columns = draw.randint(1, min(count, 3))
        sizes, strides = (min(count // columns, 3), columns), (columns, 1)
        window = f"offset: [{self.index(low)}], sizes: [{self.indices(sizes)}], strides: [{self.indices(strides)}]"
        self.add(
            f"memref.reinterpret_cast {source.name} to {window} : {source.type} to {memref(2)}",
            _window(low, sizes, strides),
            source,
        )

    def clone(self):
        source = self.any_view()
        shape = source.positions.shape
        plain = f"memref<{'?x' * len(shape)}i32>"
        new = self.define(f"memref.alloc({self.indices(shape)}) : {plain}")
        self.lines.append(f"memref.copy {source.name}, {new} : {source.type} to {plain}")
        positions = np.arange(math.prod(shape)).reshape(shape)
        self.add(f"memref.cast {new} : {plain} to {source.type}", positions, View("", positions, len(self.views)))

    def choose(self):
        first = self.any_view()
        second = self.generator.choice([view for view in self.views if view.type == first.type])
        is_first = self.generator.random() < 0.5
        condition = self.define(f"arith.cmpi eq, {self.index(0)}, {self.index(int(not is_first))} : index")
        arms = [f"{{\nscf.yield {view.name} : {view.type}\n}}" for view in (first, second)]
        select = f"arith.select {condition}, {first.name}, {second.name} : {first.type}"
        op = self.generator.choice([select, f"scf.if {condition} -> {first.type} {arms[0]} else {arms[1]}"])
        self.add(op, (taken := first if is_first else second).positions, taken)

    def load(self):
        view = self.any_view()
        self.results.append((self.define(f"memref.load {view.name}[{self.any_index(view)}] : {view.type}"), "i32"))

    def store(self):
        view, value = self.any_view(), self.define(f"arith.constant {self.generator.randrange(-99, 0)} : i32")
        self.lines.append(f"memref.store {value}, {view.name}[{self.any_index(view)}] : {view.type}")

    def metadata(self):
        view = self.any_view()
        rank, name = view.positions.ndim, f"%v{len(self.lines)}"
        types = ", ".join(["memref<i32>", *["index"] * (2 * rank + 1)])
        self.lines.append(
            f"{name}:{2 * rank + 2} = memref.extract_strided_metadata {view.name} : {view.type} -> {types}"
        )
        strides = [rank + 2 + dim for dim, size in enumerate(view.positions.shape) if size > 1]
        self.results.append((f"{name}#{self.generator.choice([*range(1, rank + 2), *strides])}", "index"))

    def _apart(self):
        """Two views of one shape that share no element."""
        source, other = self.any_view(1), self.any_view(1)
        if source.type != other.type:
            return None
        sizes = [
            self.generator.randint(1, min(pair))
            for pair in zip(source.positions.shape, other.positions.shape, strict=True)
        ]
        pair = self.subview(source, sizes), self.subview(other, sizes)
        return pair if source.buffer != other.buffer or not np.intersect1d(*(v.positions for v in pair)).size else None

    def copy(self):
        if pair := self._apart():
            self.lines.append(f"memref.copy {pair[0].name}, {pair[1].name} : {pair[0].type} to {pair[1].type}")

    def linalg(self):
        source, dest = self._apart() or [self.any_view()] * 2
        operands = f"ins({dest.name}, {source.name} : {dest.type}, {source.type}) outs({dest.name} : {dest.type})"
        self.lines.append(f"linalg.{self.generator.choice(('add', 'mul'))} {operands}")

    def fill(self):
        view, value = self.any_view(), self.define(f"arith.constant {self.generator.randrange(-99, 0)} : i32")
        self.lines.append(f"linalg.fill ins({value} : i32) outs({view.name} : {view.type})")


def _window(offset, sizes, strides):
    indices = itertools.product(*map(range, sizes))
    return np.array([offset + np.dot(index, strides) for index in indices]).reshape(sizes)


def _groups(rank, joined):
    return [[dim, dim + 1] if dim == joined else [dim] for dim in range(rank) if dim != joined + 1]


_VIEWS = ("subview", "subview", "transpose", "expand", "collapse", "collapse", "reinterpret", "clone", "choose")
_USES = ("load", "store", "store", "metadata", "copy", "linalg", "fill")


def memory_program(generator, steps=4):
    program = MemoryProgram(generator)
    for _ in range(generator.randint(1, 2)):
        program.argument()
    for _ in range(generator.randint(1, steps)):
        getattr(program, generator.choice(_VIEWS))()
        if generator.random() < 0.6:
            getattr(program, generator.choice(_USES))()
    program.load()
    return program


def first_element(argument):
    """A buffer counts up from this."""
    return 1000 * argument + 1


def caller(program, name):
    """Prints each result, and then all of each argument's buffer."""
    lines, buffers = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"], []

    def printed(value, type_):
        wide = f"%wide{len(lines)}"
        lines.append(f"{wide} = arith.{'index_cast' if type_ == 'index' else 'extsi'} {value} : {type_} to i64")
        lines.append(f"func.call @printI64({wide}) : (i64) -> ()\nfunc.call @printNewline() : () -> ()")

    def numbers(entries):
        names = [f"%n{len(lines)}_{at}" for at in range(len(entries))]
        lines.extend(f"{one} = arith.constant {entry} : index" for one, entry in zip(names, entries, strict=True))
        return ", ".join(names)

    for at, argument in enumerate(program.arguments):
        if isinstance(argument, int):
            lines.append(f"%arg{at} = arith.constant {argument} : index")
            continue
        extent, offset, sizes, strides = argument
        flat, size = f"memref<{extent}xi32>", numbers([extent])
        buffers.append((f"%buffer{at}", flat, size))
        lines += [f"%buffer{at} = memref.alloc() : {flat}", f"scf.for %i = %c0 to {size} step %c1 {{"]
        lines += [
            f"%far = arith.addi %i, {numbers([first_element(at)])} : index",
            "%e = arith.index_cast %far : index to i32",
        ]
        lines.append(f"memref.store %e, %buffer{at}[%i] : {flat}\n}}")
        window = f"offset: [{numbers([offset])}], sizes: [{numbers(sizes)}], strides: [{numbers(strides)}]"
        lines.append(f"%arg{at} = memref.reinterpret_cast %buffer{at} to {window} : {flat} to {memref(len(sizes))}")
    operands, types = (f"%arg{at}" for at in range(len(program.arguments))), [type_ for _, type_ in program.results]
    signature = f"({', '.join(program.argument_types)}) -> ({', '.join(types)})"
    lines.append(f"%r:{len(types)} = func.call @{name}({', '.join(operands)}) : {signature}")
    for at, type_ in enumerate(types):
        printed(f"%r#{at}", type_)
    for buffer, flat, size in buffers:
        lines.append(f"scf.for %i = %c0 to {size} step %c1 {{\n%e = memref.load {buffer}[%i] : {flat}")
        printed("%e", "i32")
        lines.append("}")
    return "\n".join([f"func.func @call_{name}() {{", *lines, "return\n}"])
