"""Builds the text of one function, along with the arguments to call it with."""

import math
from dataclasses import dataclass

from tests.runner import values


@dataclass(frozen=True)
class Type:
    element: str
    # None for a scalar. A dynamic size is None too.
    dims: tuple | None = None

    def __str__(self):
        if self.dims is None:
            return self.element
        return "tensor<" + "".join("?x" if size is None else f"{size}x" for size in self.dims) + f"{self.element}>"


@dataclass(frozen=True)
class Value:
    name: str
    type: Type

    def __str__(self):
        return self.name


@dataclass(frozen=True)
class Argument:
    value: Value
    shape: tuple
    elements: list


INDEX = Type("index")


def join(items):
    return ", ".join(map(str, items))


def typed(operands):
    return f"{join(operands)} : {join(operand.type for operand in operands)}"


def affine_map(loops, exprs):
    return f"affine_map<({join(f'd{loop}' for loop in range(loops))}) -> ({join(exprs)})>"


def static(entries):
    """The dims of a type whose sizes are given by `Program.mixed`."""
    return tuple(entry if isinstance(entry, int) else None for entry in entries)


def dynamic(entries):
    return join(entry for entry in entries if not isinstance(entry, int))


class Program:
    """Inputs are arguments and not constants, so that the runner computes what it would otherwise fold."""

    def __init__(self, rng):
        self.rng = rng
        self.arguments, self.lines, self.results = [], [], []
        # How far a float result may be from the interpreter's, in units of the last place.
        self.ulps = 0
        self._dynamic_share = rng.choice((0, 0.5, 0.5, 1))

    def size(self):
        return self.rng.choices((0, 1, 2, 3, 4, 5), (1, 3, 5, 5, 3, 1))[0]

    def shape(self, min_rank=0, max_rank=3):
        ranks = range(min_rank, max_rank + 1)
        return [self.size() for _ in range(self.rng.choices(ranks, [1 + 2 * min(rank, 2) for rank in ranks])[0])]

    def element(self):
        return self.rng.choice(("i32", "f32", self.rng.choice(values.ELEMENTS)))

    def permutation(self, count):
        return self.rng.sample(range(count), count)

    def dims(self, shape):
        return tuple(None if self.rng.random() < self._dynamic_share else size for size in shape)

    def _argument(self, type_, shape, elements):
        value = Value(f"%arg{len(self.arguments)}", type_)
        self.arguments.append(Argument(value, tuple(shape), elements))
        return value

    def tensor(self, shape, element, draw=values.any_bits, dims=None):
        elements = [draw(self.rng, element) for _ in range(math.prod(shape))]
        return self._argument(Type(element, self.dims(shape) if dims is None else tuple(dims)), shape, elements)

    def column(self, elements, element):
        return self._argument(Type(element, (None,)), [len(elements)], list(elements))

    def scalar(self, element, bits=None):
        return self._argument(Type(element), (), [values.any_bits(self.rng, element) if bits is None else bits])

    def index(self, number):
        return self.scalar("index", number)

    def mixed(self, numbers, dims=None):
        """Each number as it is, or as an operand."""
        dims = self.dims(numbers) if dims is None else dims
        return [self.index(number) if dim is None else number for number, dim in zip(numbers, dims, strict=True)]

    def empty(self, shape, element, dims=None):
        sizes = self.mixed(shape, dims)
        type_ = Type(element, static(sizes))
        return self.op(f"tensor.empty({dynamic(sizes)}) : {type_}", type_)

    def ops(self, text, types):
        results = [Value(f"%v{len(self.lines)}_{number}", type_) for number, type_ in enumerate(types)]
        self.lines.append(f"{join(results)} = {text}")
        return results

    def op(self, text, type_):
        return self.ops(text, [type_])[0]

    def generic(self, inputs, outputs, maps, loops, body, reduced=()):
        """`body` names the elements of the operands %x0, %x1 and so on."""
        iterators = join('"reduction"' if loop in reduced else '"parallel"' for loop in range(loops))
        elements = join(f"%x{number}: {value.type.element}" for number, value in enumerate([*inputs, *outputs]))
        types = [output.type for output in outputs]
        return self.ops(
            f"linalg.generic {{indexing_maps = [{join(affine_map(loops, exprs) for exprs in maps)}], "
            f"iterator_types = [{iterators}]}} {f'ins({typed(inputs)})' if inputs else ''} outs({typed(outputs)}) "
            f"{{\n^bb0({elements}):\n" + "\n".join(body) + f"\n}} -> ({join(types)})",
            types,
        )

    def text(self, name="f"):
        arguments = join(f"{argument.value}: {argument.value.type}" for argument in self.arguments)
        head = f"func.func @{name}({arguments}) -> ({join(result.type for result in self.results)}) {{"
        return "\n".join([head, *self.lines, f"return {typed(self.results)}", "}"])


def generate(rng, build, *choices):
    """`build` adds ops to a fresh program, and returns its results."""
    program = Program(rng)
    program.results = list(build(program, *choices))
    return program


def several(rng, count, *builders):
    return [generate(rng, build) for build in builders for _ in range(count)]
