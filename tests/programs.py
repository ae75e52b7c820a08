"""Random linalg programs of the kind that fusion passes rewrite. Most dims are dynamic."""

import itertools
import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple  # None is dynamic.
    element: str

    @property
    def type(self):
        return "tensor<" + "".join(f"{'?' if size is None else size}x" for size in self.shape) + self.element + ">"

    @property
    def rank(self):
        return len(self.shape)


def random_groups(random, rank):
    cuts = [0, *(cut for cut in range(1, rank) if random.random() < 0.5), rank]
    return [list(range(start, end)) for start, end in itertools.pairwise(cuts)]


def joined(entries):
    return ", ".join(map(str, entries))


class Program:
    STEPS = ("elementwise",) * 4 + ("expand", "collapse") * 2 + ("reduce", "pad", "slice", "insert", "concat")
    STEPS += ("transpose", "pack", "unpack", "matmul", "cast")

    def __init__(self, random, name="f", steps=STEPS, length=3):
        self.random, self.arguments, self.lines = random, [], []
        self.element = random.choice(["f32", "i32"])
        value = self.argument([self.size() for _ in range(random.randint(1, 3))])
        for _ in range(length):
            value = getattr(self, random.choice(steps))(value) if value.rank else self.elementwise(value)
        header = f"func.func @{name}({joined(self.arguments)}) -> {value.type} {{"
        self.text = "\n".join([header, *self.lines, f"return {value.name} : {value.type}", "}"])

    def size(self):
        return self.random.choice([None, None, None, None, 1, 1, 2, 3, 4])

    def parameter(self, type_):
        self.arguments.append(f"%a{len(self.arguments)}: {type_}")
        return f"%a{len(self.arguments) - 1}"

    def argument(self, shape):
        return Tensor(self.parameter(Tensor("", tuple(shape), self.element).type), tuple(shape), self.element)

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def tensor(self, shape, text):
        """`text` has RESULT where the type goes."""
        type_ = Tensor("", tuple(shape), self.element).type
        return Tensor(self.emit(text.replace("RESULT", type_)), tuple(shape), self.element)

    def number(self, choices):
        """A literal, or else an argument."""
        return self.random.choice(choices) if self.random.random() < 0.5 else self.parameter("index")

    def dim(self, value, dim):
        position = self.emit(f"arith.constant {dim} : index")
        return self.emit(f"tensor.dim {value.name}, {position} : {value.type}")

    def init(self, value, dims):
        shape = [value.shape[dim] for dim in dims]
        if self.random.random() < 0.3:
            return self.argument(shape)
        sizes = joined([self.dim(value, dim) for dim in dims if value.shape[dim] is None])
        return self.tensor(shape, f"tensor.empty({sizes}) : RESULT")

    def scalar(self):
        if self.random.random() < 0.5:
            return self.parameter(self.element)
        return self.emit(f"arith.constant {self.random.choice('012')}{'.0' * (self.element == 'f32')} : {self.element}")

    def generic(self, operands, maps, body, loop_count):
        loops = joined(f"d{loop}" for loop in range(loop_count))
        maps_text = joined(f"affine_map<({loops}) -> ({joined(f'd{loop}' for loop in map_)})>" for map_ in maps)
        kinds = joined('"parallel"' if loop in maps[-1] else '"reduction"' for loop in range(loop_count))
        *inputs, output = operands
        return self.tensor(
            output.shape,
            f"linalg.generic {{indexing_maps = [{maps_text}], iterator_types = [{kinds}]}} "
            f"ins({joined(x.name for x in inputs)} : {joined(x.type for x in inputs)}) "
            f"outs({output.name} : RESULT) {{\n"
            f"^bb0({joined(f'%e{number}: {self.element}' for number in range(len(operands)))}):\n"
            + "\n".join(body)
            + f"\nlinalg.yield %r : {self.element}\n}} -> RESULT",
        )

    def body(self, other, loop_count):
        """Combines %e0 with `other` into %r, perhaps by way of a loop index."""
        is_float, first, lines = self.element == "f32", "%e0", []
        if loop_count and self.random.random() < 0.3:
            lines = [
                f"%i = linalg.index {self.random.randrange(loop_count)} : index",
                "%w = arith.index_cast %i : index to i32",
            ]
            lines += ["%f = arith.sitofp %w : i32 to f32", "%m = arith.mulf %f, %e0 : f32"] * is_float
            lines += ["%m = arith.muli %w, %e0 : i32"] * (not is_float)
            first = "%m"
        kinds = ["addf", "mulf", "subf", "maximumf"] if is_float else ["addi", "muli", "subi", "maxsi", "xori", "divsi"]
        return [*lines, f"%r = arith.{self.random.choice(kinds)} {first}, {other} : {self.element}"]

    def order(self, rank):
        return self.random.sample(range(rank), rank) if self.random.random() < 0.4 else list(range(rank))

    def elementwise(self, value):
        own, result = self.order(value.rank), self.order(value.rank)
        other = [loop for loop in self.order(value.rank) if self.random.random() < 0.8]
        operands = [value, self.argument([value.shape[own.index(loop)] for loop in other])]
        operands.append(self.init(value, [own.index(loop) for loop in result]))
        return self.generic(operands, [own, other, result], self.body("%e1", value.rank), value.rank)

    def reduce(self, value):
        kept = [dim for dim in range(value.rank) if self.random.random() < 0.4]
        start, init = self.scalar(), self.init(value, kept)
        init = self.tensor(
            init.shape, f"linalg.fill ins({start} : {self.element}) outs({init.name} : RESULT) -> RESULT"
        )
        body = [line.replace("divsi", "addi") for line in self.body("%e1", value.rank)]
        return self.generic([value, init], [list(range(value.rank)), kept], body, value.rank)

    def matmul(self, value):
        if value.rank != 2:
            return self.reduce(value)
        columns = self.size()
        right, out = self.argument([value.shape[1], columns]), self.argument([value.shape[0], columns])
        operands = f"ins({value.name}, {right.name} : {value.type}, {right.type}) outs({out.name} : RESULT)"
        return self.tensor(out.shape, f"linalg.matmul {operands} -> RESULT")

    def transpose(self, value):
        order = self.random.sample(range(value.rank), value.rank)
        init = self.init(value, order)
        operands = f"ins({value.name} : {value.type}) outs({init.name} : RESULT)"
        return self.tensor(init.shape, f"linalg.transpose {operands} permutation = {order}")

    def cast(self, value):
        shape = [self.size() if size is None else self.random.choice([None, size]) for size in value.shape]
        return self.tensor(shape, f"tensor.cast {value.name} : {value.type} to RESULT")

    def collapse(self, value):
        groups = random_groups(self.random, value.rank)
        sizes = [[value.shape[dim] for dim in group] for group in groups]
        shape = [None if None in group else math.prod(group) for group in sizes]
        return self.tensor(shape, f"tensor.collapse_shape {value.name} {groups} : {value.type} into RESULT")

    def expand(self, value):
        shape, groups = [], []
        for size in value.shape:
            parts = [size]
            if value.rank < 5 and self.random.random() < 0.6:
                other = self.size() if size is None else self.random.choice([d for d in (1, 2, 3) if size % d == 0])
                parts = self.random.sample([None if size is None else size // other, other], 2)
            groups.append(list(range(len(shape), len(shape) + len(parts))))
            shape += parts
        sizes = joined([self.parameter("index") if size is None else size for size in shape])
        text = f"tensor.expand_shape {value.name} {groups} output_shape [{sizes}] : {value.type} into RESULT"
        return self.tensor(shape, text)

    def pad(self, value):
        pads = [
            (self.number([0, 1]), self.number([0, 2])) if self.random.random() < 0.5 else (0, 0) for _ in value.shape
        ]
        parts = [(size, *pad) for size, pad in zip(value.shape, pads, strict=True)]
        shape = [sum(three) if all(isinstance(part, int) for part in three) else None for three in parts]
        padding = self.scalar()
        return self.tensor(
            shape,
            f"tensor.pad {value.name} low[{joined(low for low, _ in pads)}] "
            f"high[{joined(high for _, high in pads)}] {{\n"
            f"^bb0({joined(f'%p{dim}: index' for dim in range(value.rank))}):\n"
            f"tensor.yield {padding} : {self.element}\n}} : {value.type} to RESULT",
        )

    def window(self, value):
        offsets, sizes, strides = [], [], []
        for dim, size in enumerate(value.shape):
            is_whole = self.random.random() < 0.5
            offsets.append(0 if is_whole else self.number([0]))
            sizes.append((size or self.dim(value, dim)) if is_whole else self.number([1]))
            strides.append(1 if is_whole or self.random.random() < 0.7 else self.number([2]))
        shape = [size if isinstance(size, int) else None for size in sizes if size != 1 or self.random.random() < 0.7]
        return shape, f"[{joined(offsets)}] [{joined(sizes)}] [{joined(strides)}]"

    def slice(self, value):
        shape, window = self.window(value)
        return self.tensor(shape, f"tensor.extract_slice {value.name}{window} : {value.type} to RESULT")

    def insert(self, value):
        shape, window = self.window(value)
        part = self.argument(shape)
        return self.tensor(
            value.shape, f"tensor.insert_slice {part.name} into {value.name}{window} : {part.type} into RESULT"
        )

    def concat(self, value):
        dim, extra = self.random.randrange(value.rank), self.size()
        other = self.argument([extra if at == dim else size for at, size in enumerate(value.shape)])
        total = None if None in (extra, value.shape[dim]) else extra + value.shape[dim]
        shape = [total if at == dim else size for at, size in enumerate(value.shape)]
        return self.tensor(
            shape, f"tensor.concat dim({dim}) {value.name}, {other.name} : ({value.type}, {other.type}) -> RESULT"
        )

    def pack(self, value):
        dims = self.random.sample(range(value.rank), self.random.randint(1, min(2, value.rank)))
        tiles, order = {dim: self.number([1, 2, 4]) for dim in dims}, self.order(value.rank)
        static = {dim: tile if isinstance(tile, int) else None for dim, tile in tiles.items()}
        outer = [size and static.get(dim, 1) and -(-size // static.get(dim, 1)) for dim, size in enumerate(value.shape)]
        shape = [*(outer[dim] for dim in order), *static.values()]
        dest = self.tensor(
            shape, f"tensor.empty({joined([self.parameter('index') for size in shape if size is None])}) : RESULT"
        )
        may_fit = all(not (value.shape[dim] and tile) or value.shape[dim] % tile == 0 for dim, tile in static.items())
        padding = "" if may_fit and self.random.random() < 0.6 else f"padding_value({self.scalar()} : {self.element})"
        layout = f"outer_dims_perm = {order} inner_dims_pos = {dims} inner_tiles = [{joined(tiles.values())}]"
        return self.tensor(
            shape, f"linalg.pack {value.name} {padding} {layout} into {dest.name} : {value.type} -> RESULT"
        )

    def unpack(self, value):
        if value.rank < 2:
            return self.pack(value)
        dim, order, tile = self.random.randrange(value.rank - 1), self.order(value.rank - 1), value.shape[-1]
        shape = [value.shape[order.index(at)] for at in range(value.rank - 1)]
        shape[dim] = shape[dim] and tile and shape[dim] * tile
        dest = self.tensor(
            shape, f"tensor.empty({joined([self.parameter('index') for size in shape if size is None])}) : RESULT"
        )
        tile = tile or self.dim(value, value.rank - 1)
        layout = f"outer_dims_perm = {order} inner_dims_pos = [{dim}] inner_tiles = [{tile}]"
        return self.tensor(shape, f"linalg.unpack {value.name} {layout} into {dest.name} : {value.type} -> RESULT")
