"""Ops that have offsets, sizes and strides, and may leave unit dims out of a type."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from prover.dialects.tensor.slices import Slice
from prover.folders.dsl.indices import Index
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.operations import Operation
from prover.folders.dsl.rows import Row
from prover.folders.dsl.shapes import Shape


def dropped_dims(sizes: Sequence[Index], shape: Shape) -> Row[int]:
    """As MLIR's `getDroppedDims`: where several unit dims could go, the last ones stay."""
    dropped, left = [], list(shape)
    for dim in reversed(range(len(sizes))):
        if left and (len(left) > dim or sizes[dim] != 1 or left[-1] == 1):
            left.pop()
        else:
            dropped.append(dim)
    return Row(reversed(dropped))


class Window(Operation):
    @cached_property
    def dropped(self) -> Row[int]:
        """The dims that rank reduction leaves out."""
        if self._results[0]._origin:
            part = self._fields["source"] if "dest" in self._fields else self._results[0]
            return dropped_dims(self._fields["sizes"], part.shape)
        return Row(dim for dim, size in enumerate(self._skeleton.sizes) if size == 1)  # type: ignore[attr-defined]

    @property
    def kept(self) -> Row[int]:
        return Row(dim for dim in range(len(self._fields["sizes"])) if dim not in self.dropped)

    def clone(self, **changes: Any) -> Node:
        return super().clone(**(changes if "dest" in self._fields else {"dropped": self.dropped} | changes))


Operation._kinds.append((lambda op: isinstance(op, Slice), Window))
