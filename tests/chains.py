"""Random chains of reshapes, casts and slices, as MLIR and, independently, as numpy.

An operand is a literal, or the name of an `index` argument, or a tuple `(op, left, right)` of operands.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy

from tests.programs import joined, random_groups


class Undefined(Exception):
    pass


def need(condition):
    if not condition:
        raise Undefined


def value_of(operand, numbers):
    if isinstance(operand, tuple):
        left, right = (value_of(part, numbers) for part in operand[1:])
        exact = left + right if operand[0] == "addi" else left * right
        return (exact + (1 << 63)) % (1 << 64) - (1 << 63)
    return numbers[operand] if isinstance(operand, str) else operand


def combined(op, left, right):
    return value_of((op, left, right), {}) if isinstance(left, int) and isinstance(right, int) else (op, left, right)


def static(operands):
    return tuple(operand if isinstance(operand, int) else None for operand in operands)


def type_of(shape):
    return "tensor<" + "".join(f"{'?' if size is None else size}x" for size in shape) + "i32>"


@dataclass(frozen=True)
class Step:
    kind: str
    shape: tuple  # Of the result type.
    groups: list = ()
    sizes: tuple = ()
    offsets: tuple = ()
    strides: tuple = ()
    kept: tuple = ()

    def apply(self, array, numbers):
        sizes, offsets, strides = (
            [value_of(x, numbers) for x in xs] for xs in (self.sizes, self.offsets, self.strides)
        )
        need(min(sizes, default=0) >= 0)
        if self.kind == "expand":
            need(
                all(
                    math.prod(sizes[at] for at in group) == size
                    for group, size in zip(self.groups, array.shape, strict=True)
                )
            )
        if self.kind == "collapse":
            sizes = [math.prod(array.shape[at] for at in group) for group in self.groups]
        if self.kind == "slice":
            for dim, (offset, size, stride) in enumerate(zip(offsets, sizes, strides, strict=True)):
                taken = [offset + step * stride for step in range(size)]
                need(all(0 <= at < array.shape[dim] for at in taken) and offset >= 0)
                array = array[(slice(None),) * dim + (numpy.array(taken, dtype=int),)]
            sizes = [sizes[dim] for dim in self.kept]
        if self.kind != "cast":
            need(math.prod(sizes) == array.size)
            array = array.reshape(sizes)
        need(all(wanted in (None, size) for wanted, size in zip(self.shape, array.shape, strict=True)))
        return array

    def text(self, source, source_shape, emit):
        def operands(entries, as_values=False):
            return joined(emit(entry, as_values) for entry in entries)

        old, new = type_of(source_shape), type_of(self.shape)
        if self.kind == "expand":
            return (
                f"tensor.expand_shape {source} {self.groups} output_shape [{operands(self.sizes)}] : {old} into {new}"
            )
        if self.kind == "collapse":
            return f"tensor.collapse_shape {source} {self.groups} : {old} into {new}"
        if self.kind == "cast":
            return f"tensor.cast {source} : {old} to {new}"
        if self.kind == "slice":
            window = " ".join(f"[{operands(entries)}]" for entries in (self.offsets, self.sizes, self.strides))
            return f"tensor.extract_slice {source}{window} : {old} to {new}"
        entries = f"tensor<{len(self.sizes)}xindex>"
        shape = emit(f"tensor.from_elements {operands(self.sizes, as_values=True)} : {entries}")
        return f"tensor.reshape {source}({shape}) : ({old}, {entries}) -> {new}"


@dataclass(frozen=True)
class Chain:
    shape: tuple
    names: tuple
    steps: tuple

    def run(self, array, numbers):
        for step in self.steps:
            array = step.apply(array, numbers)
        return array

    @property
    def result_shape(self):
        return self.steps[-1].shape if self.steps else self.shape

    @property
    def text(self):
        lines = []

        def emit(what, as_value=False):
            if isinstance(what, int):
                return emit(f"arith.constant {what} : index") if as_value else what
            if isinstance(what, tuple):
                return emit(f"arith.{what[0]} {emit(what[1], True)}, {emit(what[2], True)} : index")
            if what.startswith("%"):
                return what
            lines.append(f"%v{len(lines)} = {what}")
            return f"%v{len(lines) - 1}"

        value, shape = "%x", self.shape
        for step in self.steps:
            value, shape = emit(step.text(value, shape, emit)), step.shape
        arguments = joined([f"%x: {type_of(self.shape)}", *(f"{name}: index" for name in self.names)])
        return "\n".join(
            [f"func.func @f({arguments}) -> {type_of(shape)} {{", *lines, f"return {value} : {type_of(shape)}", "}"]
        )


def counting_array(shape):
    return numpy.arange(1, math.prod(shape) + 1).reshape(shape)


def factors(random, size, count):
    parts = []
    for _ in range(count - 1):
        parts.append(random.choice([part for part in range(1, 7) if size % part == 0]))
        size //= parts[-1]
    return random.sample([*parts, size], count)


def random_chain(random):
    """A chain, with an input on which it is defined."""
    array = start = counting_array([random.choice([0, 1, 1, 2, 2, 3, 4, 6]) for _ in range(random.randint(0, 3))])
    shape = first_shape = tuple(None if random.random() < 0.7 else size for size in array.shape)
    numbers, steps = {}, []

    def operand(value, is_dynamic=None):
        if not (random.random() < 0.6 if is_dynamic is None else is_dynamic):
            return value
        numbers[f"%n{len(numbers)}"] = value
        return f"%n{len(numbers) - 1}"

    for _ in range(random.randint(1, 5)):
        kind = random.choice(
            ["expand", "collapse", "cast", "slice", "slice", "reshape"] if shape else ["expand", "reshape"]
        )
        if kind == "expand":
            sizes, groups = [] if shape else [1], []
            for known, size in zip(shape, array.shape, strict=True):
                parts = factors(random, size, random.randint(1, 3 if len(shape) < 3 else 1))
                forced = random.randrange(len(parts))
                groups.append(list(range(len(sizes), len(sizes) + len(parts))))
                sizes += [operand(part, known is None and (at == forced or None)) for at, part in enumerate(parts)]
            step = Step(kind, static(sizes), groups, tuple(sizes))
        elif kind == "collapse":
            groups = [] if set(shape) == {1} else random_groups(random, len(shape))
            members = [[shape[at] for at in group] for group in groups]
            step = Step(kind, tuple(None if None in group else math.prod(group) for group in members), groups)
        elif kind == "cast":
            step = Step(kind, tuple(random.choice([None, None, size]) for size in array.shape))
        elif kind == "reshape":
            sizes = [operand(part) for part in factors(random, array.size, random.randint(1, 3))]
            step = Step(kind, static(sizes), sizes=tuple(sizes))
        else:
            window = []
            for extent in array.shape:
                fitting = [
                    (offset, size, stride)
                    for offset, size, stride in itertools.product(range(extent), (1, 1, 2, 3), (1, 1, 1, 2, 0, -1))
                    if 0 <= offset + (size - 1) * stride < extent
                ]
                window.append([operand(entry, not extent or None) for entry in random.choice(fitting or [(0, 0, 1)])])
            offsets, sizes, strides = zip(*window, strict=True)
            kept = tuple(dim for dim, size in enumerate(sizes) if size != 1 or random.random() < 0.5)
            step = Step(kind, static(sizes[dim] for dim in kept), (), sizes, offsets, strides, kept)
        array, shape = step.apply(array, numbers), step.shape
        steps.append(step)
    return Chain(first_shape, tuple(numbers), tuple(steps)), start, numbers


def folded(chain, random):
    """The chain with two neighbours made one step, or with one step made two. Right for all non-empty inputs."""
    steps = list(chain.steps)
    for at in random.sample(range(len(steps) - 1), len(steps) - 1):
        first, second = steps[at : at + 2]
        if first.kind != "slice" and second.kind in ("expand", "reshape"):
            steps[at : at + 2] = [Step("reshape", second.shape, sizes=second.sizes)]
            return replace(chain, steps=tuple(steps))
        if first.kind == second.kind == "slice":
            offsets, sizes, strides = list(first.offsets), list(first.sizes), list(first.strides)
            for dim, outer in enumerate(first.kept):
                offsets[outer] = combined("addi", offsets[outer], combined("muli", second.offsets[dim], strides[outer]))
                sizes[outer], strides[outer] = second.sizes[dim], combined("muli", second.strides[dim], strides[outer])
            kept = tuple(first.kept[dim] for dim in second.kept)
            steps[at : at + 2] = [Step("slice", second.shape, (), tuple(sizes), tuple(offsets), tuple(strides), kept)]
            return replace(chain, steps=tuple(steps))
    loose = Step("cast", (None,) * len(chain.result_shape))
    return replace(chain, steps=(*steps, loose, Step("cast", chain.result_shape)))


def mutated(chain, random):
    """The chain with one dynamic operand changed, or one cast tightened. Mostly wrong."""
    steps = list(chain.steps)
    places = [
        (at, field, position)
        for at, step in enumerate(steps)
        for field in ("sizes", "offsets", "strides")
        for position, entry in enumerate(getattr(step, field))
        if not isinstance(entry, int)
    ]
    if not places:
        tight = Step("cast", tuple(2 if size is None else size for size in chain.shape))
        return replace(chain, steps=(tight, Step("cast", chain.shape), *steps))
    at, field, position = random.choice(places)
    entries = list(getattr(steps[at], field))
    entries[position] = random.choice(
        [random.choice(chain.names), ("addi", entries[position], 1), ("muli", entries[position], entries[position])]
    )
    steps[at] = replace(steps[at], **{field: tuple(entries)})
    return replace(chain, steps=tuple(steps))
