"""Writes one generated function, in the custom form that a person would write."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from prover.generate.enumeration import Costed, Draw

Size = int | None
Shape = tuple[Size, ...]

ELEMENT = "i32"
SIZES: Costed[Size] = ((None, 0), (1, 1), (2, 1), (0, 2), (3, 2), (4, 2))
# How a size, offset or stride that is not a literal is given.
FORMS: Costed[str] = (("argument", 0), ("constant", 1), ("dim", 2))


@dataclass(frozen=True)
class Scope:
    """What programs may hold."""

    max_rank: int
    sizes: Costed[Size] = SIZES
    forms: Costed[str] = FORMS
    # MLIR 19 and 20 have pack and unpack in the tensor dialect.
    pack_dialect: str = "linalg"


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    # Of a collapsed tensor: the sizes that went into each dim.
    parts: tuple[Shape, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return type_of(self.shape)

    def __str__(self) -> str:
        return f"{self.name} : {self.type}"


def type_of(shape: Shape) -> str:
    return "tensor<" + "".join("?x" if size is None else f"{size}x" for size in shape) + f"{ELEMENT}>"


def listed(entries: Iterable[object]) -> str:
    return "[" + ", ".join(map(str, entries)) + "]"


def static(entry: int | str) -> Size:
    return entry if isinstance(entry, int) else None


@dataclass
class Builder:
    draw: Draw
    scope: Scope
    _arguments: list[str] = field(default_factory=list)
    _constants: dict[str, str] = field(default_factory=dict)
    _lines: list[str] = field(default_factory=list)
    _known: dict[str, str] = field(default_factory=dict)
    # The tensors that are arguments, whose dims may serve as sizes.
    _inputs: list[Tensor] = field(default_factory=list)

    def argument(self, type_: str, stem: str) -> str:
        name = f"%{stem}{len(self._arguments)}"
        self._arguments.append(f"{name}: {type_}")
        return name

    def input(self, shape: Sequence[Size]) -> Tensor:
        self._inputs.append(Tensor(self.argument(type_of(tuple(shape)), "t"), tuple(shape)))
        return self._inputs[-1]

    def value(self, op: str) -> str:
        """An op that was written before is not written again."""
        if op not in self._known:
            self._known[op] = f"%{len(self._lines)}"
            self._lines.append(f"{self._known[op]} = {op}")
        return self._known[op]

    def tensor(self, op: str, shape: Sequence[Size]) -> Tensor:
        """`op` ends just before its result type."""
        return Tensor(self.value(f"{op} {type_of(tuple(shape))}"), tuple(shape))

    def constant(self, number: int, type_: str = "index") -> str:
        name = f"%c{number}" if type_ == "index" else f"%k{number}"
        self._constants[name] = f"{name} = arith.constant {number} : {type_}"
        return name

    def dim(self, tensor: Tensor, dim: int) -> str:
        return self.value(f"tensor.dim {tensor.name}, {self.constant(dim)} : {tensor.type}")

    def extent(self, tensor: Tensor, dim: int) -> int | str:
        size = tensor.shape[dim]
        return self.dim(tensor, dim) if size is None else size

    def size(self) -> Size:
        return self.draw.pick(self.scope.sizes)

    def static_sizes(self) -> Costed[int]:
        return [(size, cost) for size, cost in self.scope.sizes if size is not None]

    def shape(self, least_rank: int = 0) -> Shape:
        """Dims are cheap, for many faults need three of them but little else."""
        rank = self.draw.pick([(rank, rank // 2) for rank in range(least_rank, self.scope.max_rank + 1)])
        return tuple(self.size() for _ in range(rank))

    def dynamic(self, constants: Costed[int] | None = None) -> str:
        """An index that the types do not show: an argument, a dim of the first input, or a constant."""
        return self._index(self.draw.pick(self.scope.forms), constants)

    def _index(self, form: str, constants: Costed[int] | None) -> str:
        if form == "argument":
            return self.argument("index", "n")
        if form == "constant":
            return self.constant(self.draw.pick(self.static_sizes if constants is None else constants))
        dims = [((one, dim), 0) for one in self._inputs[:1] for dim, size in enumerate(one.shape) if size is None]
        return self.dim(*self.draw.pick(dims))

    def entry(self, literals: Costed[int], dynamic_cost: int = 1) -> int | str:
        """An entry of a list such as a slice's offsets. There a constant is as common as an argument."""
        forms = [(form, dynamic_cost + (form == "dim")) for form, _ in self.scope.forms]
        picked = self.draw.pick([*literals, *forms])
        assert isinstance(picked, int | str)
        return picked if isinstance(picked, int) else self._index(picked, literals)

    def empty(self, sizes: Sequence[int | str]) -> Tensor:
        operands = ", ".join(size for size in sizes if isinstance(size, str))
        return self.tensor(f"tensor.empty({operands}) :", [static(size) for size in sizes])

    def fill(self, tensor: Tensor, value: str) -> Tensor:
        return self.tensor(f"linalg.fill ins({value} : {ELEMENT}) outs({tensor}) ->", tensor.shape)

    def knowing(self, size: Size) -> Size:
        """The same size as another operand's type may have it: static where this is dynamic, or the reverse."""
        return self.draw.pick(self.scope.sizes) if size is None else self.draw.first_or((size, None))

    def text(self, results: Sequence[tuple[str, str]]) -> str:
        names, types = (", ".join(parts) for parts in zip(*results, strict=True))
        body = "\n".join([*self._constants.values(), *self._lines, f"return {names} : {types}"]).replace("\n", "\n  ")
        signature = f"({', '.join(self._arguments)}) -> {types if len(results) == 1 else f'({types})'}"
        return f"func.func @f{signature} {{\n  {body}\n}}\n"
