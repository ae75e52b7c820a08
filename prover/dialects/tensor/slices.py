"""Ops that read or write a part of a tensor."""

from dataclasses import dataclass

from prover.ir.ops import Mixed, Op, Operands, UnsupportedError, Value


@dataclass(frozen=True, eq=False)
class Extract(Op):
    source: Value
    indices: Operands


@dataclass(frozen=True, eq=False)
class Insert(Op):
    element: Value
    dest: Value
    indices: Operands


@dataclass(frozen=True, eq=False)
class Slice(Op):
    source: Value
    offsets: Mixed
    sizes: Mixed
    strides: Mixed

    def kept_dims(self, shape: tuple[int | None, ...]) -> list[int]:
        """The dims that a rank-reduced `shape` keeps. Where several unit dims could go, the elements are the same."""
        kept: list[int] = []
        for dim, size in enumerate(self.sizes):
            if len(kept) < len(shape) and shape[len(kept)] == (size if isinstance(size, int) else None):
                kept.append(dim)
            elif size != 1:
                break
        else:
            if len(kept) == len(shape):
                return kept
        raise UnsupportedError(f"a {self.name} whose type does not follow its sizes", self.location)


@dataclass(frozen=True, eq=False)
class ExtractSlice(Slice):
    pass


@dataclass(frozen=True, eq=False)
class InsertSlice(Slice):
    dest: Value
