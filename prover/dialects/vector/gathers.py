"""Ops that access one computed position for each lane."""

from collections.abc import Iterator
from typing import Annotated

from prover.dialects.vector.shapes import vector_shape
from prover.dialects.vector.transfers import why_not_adjacent
from prover.ir.description import Computed, Read, Written, describes
from prover.ir.ops import Opaque, Operands, Value
from prover.ir.sizes import Along, Mirror, Rule, Sized, each_dim
from prover.ir.types import MemRefType, VectorType


def _is_row_major(form: Opaque) -> bool:
    type_ = form.operands[0].type
    return not isinstance(type_, MemRefType) or type_.layout is None


# A lane's distance then runs on from the end of one row into the next, which linalg's vectorizer counts on.
IsRowMajor = Annotated[bool, Computed(_is_row_major)]


class Indexed(Sized):
    base: Value
    indices: Operands
    mask: Value

    @property
    def lane_offsets(self) -> Value | None:
        """How far each lane lies from `indices`. With None, the lanes that are on follow each other."""
        return self.distances if isinstance(self, Gather | Scatter) else None

    @property
    def first_open_dim(self) -> int:
        """The lanes may differ in the dims of the base from this one on."""
        return 0 if isinstance(self, Gather | Scatter) and self.is_row_major else len(self.indices) - 1

    def size_rules(self) -> Iterator[Rule]:
        vectors = [value for value in (*self.reads, *self.results) if isinstance(value.type, VectorType)]
        yield from each_dim(Mirror, *vectors)
        yield from each_dim(Along, self.base, "indices")
        yield from each_dim(Mirror, self.base, *(value for value in self.results if value not in vectors))

    def why_unmodelled(self) -> str | None:
        if not self.indices:
            return f"a {self.name} on a base of rank 0 is not modelled"
        if self.lane_offsets is not None:
            return None
        is_flat = len(vector_shape(self.mask.type)) == 1
        return why_not_adjacent(self, self.base) if is_flat else f"a {self.name} of several dims is not modelled"


class Gathering(Indexed):
    passthru: Value


class Scattering(Indexed):
    source: Value


@describes("vector.gather")
class Gather(Gathering):
    base: Read
    indices: Operands
    distances: Value
    mask: Value
    passthru: Value
    is_row_major: IsRowMajor = True


@describes("vector.scatter")
class Scatter(Scattering):
    base: Written
    indices: Operands
    distances: Value
    mask: Value
    source: Value
    is_row_major: IsRowMajor = True


@describes("vector.expandload")
class ExpandLoad(Gathering):
    base: Read
    indices: Operands
    mask: Value
    passthru: Value


@describes("vector.compressstore")
class CompressStore(Scattering):
    base: Written
    indices: Operands
    mask: Value
    source: Value
