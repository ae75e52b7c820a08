"""The reducer's edits that take a dim out of every tensor that has it. Runs in a worker."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from iree.compiler import ir as mlir

from prover.ir import affine
from prover.mlir.attributes import affine_map
from prover.regressions.programs import descendants
from prover.regressions.shrink import mutation
from prover.regressions.shrink.mutation import DYNAMIC, RESHAPES, SLICES, TILINGS, WINDOW, Axis, CannotEditError
from prover.regressions.shrink.sizes import Sizes

# The dims that a value loses.
Lost = Callable[[Any], set[int]]


def lower_ranks(function: Any) -> Iterator[Callable[[], object]]:
    # Where all of the first dims go, so must all of the second.
    links: list[tuple[list[Axis], list[Axis]]] = []
    for op in descendants(function):
        links += [([axis], axes) for axes in mutation.parallel_axes(op) for axis in axes]
        if op.name in RESHAPES:
            expanded, collapsed = mutation.reshape_ends(op)
            for dim, group in enumerate(mutation.groups(op)):
                members = [(expanded, at) for at in group]
                links += [([(collapsed, dim)], members), (members, [(collapsed, dim)])]
    seen: list[set[Axis]] = []
    for value in mutation.tensors(function):
        for dim in range(len(mutation.shape(value))):
            gone = {(value, dim)}
            while more := {axis for causes, axes in links if gone.issuperset(causes) for axis in axes} - gone:
                gone |= more
            if gone not in seen:
                seen.append(gone)
                yield partial(_drop, function, gone)


def _drop(function: Any, gone: set[Axis]) -> None:
    def lost(value: Any) -> set[int]:
        return {dim for dim in range(len(mutation.shape(value))) if (value, dim) in gone}

    # Every plan reads the old types, and rebuilding an op gives it new results. Hence this order.
    plans = [(op, plan) for op in descendants(function) if (plan := _plan(op, lost, gone))]
    for value in mutation.tensors(function):
        mutation.set_shape(value, _without(mutation.shape(value), lost(value)))
    for op, plan in reversed(plans):
        plan(op)
    Sizes(function).settle()


def _without(items: Sequence[Any], dims: set[int]) -> list[Any]:
    return [item for dim, item in enumerate(items) if dim not in dims]


def _renumbered(members: Sequence[int], dims: set[int]) -> list[int]:
    return [member - sum(dim < member for dim in dims) for member in members if member not in dims]


def _plan(op: Any, lost: Lost, gone: set[Axis]) -> Callable[[Any], None] | None:
    """How the op must change, beside its types."""
    if not any(map(lost, (*op.operands, *op.results))):
        return None
    if op.name in RESHAPES:
        dims = lost(mutation.reshape_ends(op)[0])
        groups = [group for old in mutation.groups(op) if (group := _renumbered(old, dims))]
        op.attributes["reassociation"] = mlir.Attribute.parse(str(groups))
        return _lists(op, 1, ["static_output_shape"], dims) if op.name == "tensor.expand_shape" else None
    if op.name in SLICES:
        return _lists(op, 1 + SLICES.index(op.name), WINDOW, lost(mutation.slice_ends(op)[0]))
    if op.name in ("tensor.pad", "tensor.generate"):
        _drop_coordinates(op, lost(op.results[0]))
    if op.name == "tensor.pad":
        return _lists(op, 1, ["static_low", "static_high"], lost(op.results[0]))
    if op.name in ("tensor.empty", "tensor.splat", "tensor.generate"):
        dynamic = [dim for dim, size in enumerate(mutation.shape(op.results[0])) if size == DYNAMIC]
        skipped = len(op.operands) - len(dynamic)
        return _operands({skipped + at for at, dim in enumerate(dynamic) if dim in lost(op.results[0])})
    if op.name in ("tensor.extract", "tensor.insert"):
        skipped = 1 + (op.name == "tensor.insert")
        return _operands({skipped + dim for dim in lost(op.operands[skipped - 1])})
    if op.name == "tensor.dim":
        return partial(_move_dim, dims=lost(op.operands[0]))
    if op.name == "tensor.concat":
        _renumber(op, "dim", lost(op.results[0]))
    elif op.name in TILINGS:
        for name in {"inner_dims_pos", "outer_dims_perm"} & set(mutation.attributes(op)):
            members = _renumbered(mutation.integers(op, name), lost(mutation.tiling_ends(op)[0]))
            op.attributes[name] = mlir.DenseI64ArrayAttr.get(members)
    elif op.name.startswith("linalg."):
        _drop_loops(op, lost, {loop for loop, axes in enumerate(mutation.loops(op)) if gone.intersection(axes)})
    return None


def _operands(positions: set[int], segments: Sequence[int] = ()) -> Callable[[Any], None]:
    return lambda op: mutation.rebuild(op, _without(list(op.operands), positions), segments)


def _lists(op: Any, tensors: int, names: Sequence[str], dims: set[int]) -> Callable[[Any], None]:
    """Each list has an entry for each dim. The dynamic entries are the operands that follow the tensors."""
    positions, at, segments = set(), tensors, [1] * tensors
    for name in names:
        entries = mutation.integers(op, name)
        dynamic = [dim for dim, entry in enumerate(entries) if entry == DYNAMIC]
        positions |= {at + number for number, dim in enumerate(dynamic) if dim in dims}
        at += len(dynamic)
        segments.append(len(set(dynamic) - dims))
        op.attributes[name] = mlir.DenseI64ArrayAttr.get(_without(entries, dims))
    return _operands(positions, segments if len(names) > 1 else ())


def _index(value: int, before: Any) -> Any:
    content = {"value": mlir.IntegerAttr.get(mlir.IndexType.get(), value)}
    return mlir.Operation.create(
        "arith.constant", [mlir.IndexType.get()], [], content, ip=mlir.InsertionPoint(before)
    ).result


def _drop_coordinates(op: Any, dims: set[int]) -> None:
    block = op.regions[0].blocks[0]
    for dim in sorted(dims, reverse=True):
        block.arguments[dim].replace_all_uses_with(_index(0, op))
        block.erase_argument(dim)


def _move_dim(op: Any, dims: set[int]) -> None:
    if (dim := mutation.constant_of(op.operands[1])) is None:
        raise CannotEditError
    if dim in dims:
        op.results[0].replace_all_uses_with(_index(1, op))
    elif (moved := _renumbered([dim], dims)[0]) != dim:
        op.operands[1] = _index(moved, op)


def _renumber(op: Any, name: str, dims: set[int]) -> None:
    if op.attributes[name].value in dims:
        raise CannotEditError
    op.attributes[name] = mlir.Attribute.parse(str(_renumbered([op.attributes[name].value], dims)[0]))


def _drop_loops(op: Any, lost: Lost, loops: set[int]) -> None:
    """Other named ops have their ranks in their names."""
    for name in ("permutation", "dimensions"):
        if name in op.attributes:
            widest = max(op.operands, key=lambda value: len(mutation.shape(value)))
            op.attributes[name] = mlir.DenseI64ArrayAttr.get(_renumbered(mutation.integers(op, name), lost(widest)))
    if op.name == "linalg.transpose" and not mutation.integers(op, "permutation"):
        # MLIR takes the largest entry of the empty permutation, and allocates that much.
        raise CannotEditError
    if op.name != "linalg.generic":
        return

    def moved(expr: affine.Expr) -> affine.Expr:
        if isinstance(expr, affine.Binary):
            return affine.Binary(expr.operator, moved(expr.left), moved(expr.right))
        if isinstance(expr, affine.Position):
            return 0 if expr.number in loops else affine.Position(_renumbered([expr.number], loops)[0])
        return expr

    iterators = _without(list(op.attributes["iterator_types"]), loops)
    maps = [
        str(affine.AffineMap(len(iterators), 0, tuple(map(moved, _without(affine_map(each.value), lost(operand))))))
        for each, operand in zip(op.attributes["indexing_maps"], op.operands, strict=True)
    ]
    op.attributes["iterator_types"] = mlir.ArrayAttr.get(iterators)
    op.attributes["indexing_maps"] = mlir.Attribute.parse(f"[{', '.join(maps)}]")
    for inner in descendants(op):
        if inner.name == "linalg.index" and inner.attributes["dim"].value in loops:
            inner.results[0].replace_all_uses_with(_index(0, inner))
        elif inner.name == "linalg.index":
            _renumber(inner, "dim", loops)
