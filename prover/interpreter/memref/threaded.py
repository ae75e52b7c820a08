"""The ops of a function whose buffers have become tensors. Only parts of such a function are run, to pair up values."""

from prover.dialects.memref import threaded
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.memref.storage import Layout
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, is_inside


def _layout(op: threaded.Window, scope: Scope) -> Layout:
    (offset,) = scope.numbers(op, (op.offset,), "an offset")
    return Layout(offset, tuple(scope.sizes(op, op.sizes)), tuple(scope.numbers(op, op.strides, "a stride")))


@execute.register
def read_window(op: threaded.ReadWindow, scope: Scope) -> list[Concrete]:
    buffer, layout = scope.tensor(op.buffer), _layout(op, scope)

    def element(index: Index) -> Scalar:
        position = (layout.position(index),)
        return buffer[position] if is_inside(position, buffer.shape) else None

    return [Tensor(layout.sizes, element)]


@execute.register
def write_window(op: threaded.WriteWindow, scope: Scope) -> list[Concrete]:
    buffer, source, layout = scope.tensor(op.buffer), scope.tensor(op.source), _layout(op, scope)
    require(op, not layout.overlaps_itself, "the view that it writes overlaps itself")
    return [Tensor(buffer.shape, lambda at: buffer[at] if (index := layout.index_at(at[0])) is None else source[index])]


@execute.register
def permute(op: threaded.Permute, scope: Scope) -> list[Concrete]:
    source = scope.tensor(op.source)
    shape = [source.shape[dim] for dim in op.order]
    return [Tensor(shape, lambda index: source[[at for _, at in sorted(zip(op.order, index, strict=True))]])]


@execute.register
def only_for_proofs(
    op: threaded.Access | threaded.ForEach | threaded.Hold | threaded.Wish | threaded.Assume, scope: Scope
) -> list[Concrete]:
    """Races are found where the ops on memrefs run."""
    return []
