"""Ops that surround a tensor with more elements."""

from prover.dialects.tensor.padding import Concat, Pad
from prover.interpreter.machine import Scope, execute, require
from prover.interpreter.values import Concrete, Index, Scalar, Tensor, is_inside, show_shape


@execute.register
def pad(op: Pad, scope: Scope) -> list[Concrete]:
    source, low, high = scope.tensor(op.source), scope.sizes(op, op.low, "a pad"), scope.sizes(op, op.high, "a pad")

    def unpadded(index: Index) -> list[int]:
        return [at - before for at, before in zip(index, low, strict=True)]

    def element(index: Index) -> Scalar:
        return (
            source[unpadded(index)] if is_inside(unpadded(index), source.shape) else scope.run_body(op.body, index)[0]
        )

    result = Tensor([sum(parts) for parts in zip(low, source.shape, high, strict=True)], element)
    if not op.body.is_total:
        scope.check_everywhere(result.shape, lambda index: is_inside(unpadded(index), source.shape) or result[index])
    return [result]


@execute.register
def concat(op: Concat, scope: Scope) -> list[Concrete]:
    sources = [scope.tensor(source) for source in op.sources]

    def with_dim(index: Index, at: int) -> Index:
        return (*index[: op.dim], at, *index[op.dim + 1 :])

    agree = len({with_dim(source.shape, 0) for source in sources}) == 1
    require(
        op, agree, f"shapes {', '.join(show_shape(source.shape) for source in sources)} disagree outside dim {op.dim}"
    )

    def element(index: Index) -> Scalar:
        at, rest = index[op.dim], iter(sources)
        while at >= (source := next(rest)).shape[op.dim]:
            at -= source.shape[op.dim]
        return source[with_dim(index, at)]

    return [Tensor(with_dim(sources[0].shape, sum(source.shape[op.dim] for source in sources)), element)]
