"""Programs of vector ops. Their vectors are read from tensor arguments and written to tensor results."""

import math

from tests.runner import values
from tests.runner.program import Type, affine_map, join, several

# Before the lowering to loops, and after it. A gather is lowered only where its memref has the identity layout.
PASSES = (
    [
        "--lower-vector-mask",
        "--lower-vector-multi-reduction",
        "--test-vector-scan-lowering",
        "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map",
    ],
    [
        "--convert-vector-to-scf=full-unroll",
        "--lower-affine",
        "--convert-vector-to-llvm=vector-contract-lowering=outerproduct",
    ],
)
_INTEGER_KINDS = ("add", "mul", "and", "or", "xor", "minsi", "minui", "maxsi", "maxui")
_FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")


class Vector(Type):
    def __str__(self):
        return super().__str__().replace("tensor", "vector")


def _shape(p, low=1, high=3):
    return tuple(p.rng.choice((1, 2, 2, 3, 4)) for _ in range(p.rng.randint(low, high)))


def _element(p):
    return p.rng.choice(("i32", "i8", "f32"))


def _whole(p, shape):
    return f"[{join(p.index(0) for _ in shape)}]", f"{{in_bounds = [{join(['true'] * len(shape))}]}}"


def _vector(p, shape, element, draw=values.any_bits):
    if element == "i1":
        numbers = _vector(
            p, shape, "i8", lambda rng, _: rng.random() < 0.6 if draw is values.any_bits else draw(rng, _)
        )
        return p.op(f"arith.trunci {numbers} : {numbers.type} to {Vector('i1', shape)}", Vector("i1", shape))
    tensor, (index, bounds) = p.tensor(shape, element, lambda *given: int(draw(*given)), shape), _whole(p, shape)
    type_ = Vector(element, tuple(shape))
    return p.op(f"vector.transfer_read {tensor}{index}, {p.scalar(element)} {bounds} : {tensor.type}, {type_}", type_)


def _value(p, shape, element, draw=values.any_bits):
    return _vector(p, shape, element, draw) if shape else p.scalar(element, draw(p.rng, element))


def _result(p, value):
    if not isinstance(value.type, Vector):
        return value
    shape, element = value.type.dims, value.type.element
    if element == "i1":
        return _result(p, p.op(f"arith.extui {value} : {value.type} to {Vector('i8', shape)}", Vector("i8", shape)))
    dest, (index, bounds) = p.empty(shape, element, shape), _whole(p, shape)
    return p.op(f"vector.transfer_write {value}, {dest}{index} {bounds} : {value.type}, {dest.type}", dest.type)


def _family(count, *builders):
    def results(build):
        return lambda p: [_result(p, value) for value in build(p)]

    return lambda rng: several(rng, count, *map(results, builders))


def _converted(p, name, source, shape, element=None, between=""):
    type_ = Vector(element or source.type.element, tuple(shape))
    return p.op(f"vector.{name} {source}{between} : {source.type} to {type_}", type_)


def _mask(p, shape):
    type_ = Vector("i1", tuple(shape))
    match p.rng.randrange(3):
        case 0:
            bounds = [p.index(p.rng.randint(-1, size + 1)) for size in shape]
            return p.op(f"vector.create_mask {join(bounds)} : {type_}", type_)
        case 1:
            return p.op(f"vector.constant_mask [{join(p.rng.randint(1, size) for size in shape)}] : {type_}", type_)
    return _vector(p, tuple(shape), "i1")


def _maybe_masked(p, text, shape, type_):
    if p.rng.random() < 0.5:
        return p.op(text, type_)
    mask = _mask(p, shape)
    return p.op(f"vector.mask {mask} {{ {text} }} : {mask.type} -> {type_}", type_)


def _rearrangements(p):
    source = _vector(p, shape := _shape(p), _element(p))
    order = p.permutation(len(shape))
    turned = [shape[dim] for dim in order]
    stretched = [*_shape(p, 0, 1), *(p.rng.randint(1, 3) if size == 1 else size for size in shape)]
    return [
        _converted(p, "transpose", source, turned, between=f", {order}"),
        _converted(p, "shape_cast", source, p.rng.choice((turned, [math.prod(shape)]))),
        _converted(p, "broadcast", source, stretched),
    ]


def _shuffles(p):
    a, b = (_vector(p, shape, "i32") for shape in [_shape(p, 1, 2)] * 2)
    shape = a.type.dims
    picks = [p.rng.randrange(2 * shape[0]) for _ in range(3)]
    wide = Vector("i32", (*shape[:-1], 2 * shape[-1]))
    mixed = _vector(p, wide.dims, "i32")
    return [
        p.op(f"vector.shuffle {a}, {b} {picks} : {a.type}, {b.type}", Vector("i32", (3, *shape[1:]))),
        p.op(f"vector.interleave {a}, {b} : {a.type} -> {wide}", wide),
        *(p.ops(f"vector.deinterleave {mixed} : {wide} -> {a.type}", [a.type] * 2) if len(shape) == 1 else ()),
    ]


def _bitcasts(p):
    old, new = p.rng.sample(("i1", "i8", "i16", "i32", "f32", "i64"), 2)
    rows, bits = _shape(p, 0, 1), max(values.width(old), values.width(new))
    source = _vector(p, (*rows, bits // values.width(old)), old)
    return [_converted(p, "bitcast", source, (*rows, bits // values.width(new)), new)]


def _elements(p):
    source = _vector(p, shape := _shape(p, 1, 2), "i32")
    lanes = p.ops(f"vector.to_elements {source} : {source.type}", [Type("i32")] * math.prod(shape))
    steps = Vector("index", shape[:1])
    return [
        p.op(f"vector.from_elements {join(p.rng.sample(lanes, len(lanes)))} : {source.type}", source.type),
        p.op(f"vector.step : {steps}", steps),
        _mask(p, shape),
    ]


def _positions(p):
    whole = _vector(p, shape := _shape(p), element := _element(p))
    position = [p.rng.randrange(size) for size in shape[: p.rng.randint(1, len(shape))]]
    if len(position) == len(shape) and p.rng.random() < 0.5:
        position[-1] = p.index(position[-1])
    part = _value(p, shape[len(position) :], element)
    return [
        p.op(f"vector.extract {whole}[{join(position)}] : {part.type} from {whole.type}", part.type),
        p.op(f"vector.insert {part}, {whole}[{join(position)}] : {part.type} into {whole.type}", whole.type),
    ]


def _strided_slices(p):
    whole = _vector(p, shape := _shape(p), element := _element(p))
    offsets, rank = [p.rng.randrange(size) for size in shape], p.rng.randint(1, len(shape))
    sizes = [p.rng.randint(1, size - offset) for size, offset in zip(shape, offsets, strict=True)]
    window = f" {{offsets = {offsets[:rank]}, sizes = {sizes[:rank]}, strides = {[1] * rank}}}"
    part, place = _vector(p, tuple(sizes[-rank:]), element), f"{{offsets = {offsets}, strides = {[1] * rank}}}"
    return [
        _converted(p, "extract_strided_slice", whole, [*sizes[:rank], *shape[rank:]], between=window),
        p.op(f"vector.insert_strided_slice {part}, {whole} {place} : {part.type} into {whole.type}", whole.type),
    ]


def _kind(p):
    element = _element(p)
    return p.rng.choice(_FLOAT_KINDS if element == "f32" else _INTEGER_KINDS), element


def _reductions(p):
    (kind, element), shape = _kind(p), _shape(p, 1, 1)
    source, acc = _vector(p, shape, element, values.ordinary), _value(p, (), element, values.ordinary)
    operands = join([source, acc][: p.rng.randint(1, 2)])
    text = f"vector.reduction <{kind}>, {operands} : {source.type} into {element}"
    # MLIR 22 lowers these two with a wrong neutral element in the lanes that are off.
    return [p.op(text, acc.type) if kind.endswith("imumf") else _maybe_masked(p, text, shape, acc.type)]


def _multi_reductions(p):
    (kind, element), shape = _kind(p), _shape(p, 2)
    dims = sorted(p.rng.sample(range(len(shape)), p.rng.randint(1, len(shape))))
    source = _vector(p, shape, element, values.ordinary)
    acc = _value(p, tuple(size for dim, size in enumerate(shape) if dim not in dims), element, values.ordinary)
    text = f"vector.multi_reduction <{kind}>, {source}, {acc} {dims} : {source.type} to {acc.type}"
    return [_maybe_masked(p, text, shape, acc.type)]


def _scans(p):
    (kind, element), shape = _kind(p), _shape(p, 2)
    dim = p.rng.randrange(len(shape))
    source, initial = (_vector(p, dims, element, values.ordinary) for dims in (shape, shape[:dim] + shape[dim + 1 :]))
    options = f"{{inclusive = {p.rng.choice(('true', 'false'))}, reduction_dim = {dim}}}"
    text = f"vector.scan <{kind}>, {source}, {initial} {options} : {source.type}, {initial.type}"
    return p.ops(text, [source.type, initial.type])


def _products(p):
    (kind, element), shape = _kind(p), _shape(p, 1, 2)
    lhs, rhs, acc = (_value(p, dims, element, values.ordinary) for dims in (shape[:1], shape[1:], shape))
    text = f"vector.outerproduct {lhs}, {rhs}, {acc} {{kind = #vector.kind<{kind}>}} : {lhs.type}, {rhs.type}"
    factors = [_vector(p, shape, "f32", values.ordinary) for _ in range(3)]
    return [
        _maybe_masked(p, text, shape, acc.type),
        p.op(f"vector.outerproduct {lhs}, {rhs} : {lhs.type}, {rhs.type}", acc.type),
        p.op(f"vector.fma {join(factors)} : {factors[0].type}", factors[0].type),
    ]


def _contractions(p):
    """On integers, since MLIR leaves the rounding of a float one open."""
    maps = p.rng.choice([([0, 2], [2, 1], [0, 1]), ([0, 1], [1], [0]), ([0], [0], []), ([0, 1], [0, 1], [0])])
    sizes = _shape(p, *[1 + max(maps[0] + maps[1])] * 2)
    maps = [p.rng.sample(loops, len(loops)) for loops in maps]
    narrow = p.rng.choice(("i8", "i32")) if len(sizes) == 3 else "i32"
    lhs, rhs, acc = (
        _value(p, tuple(sizes[loop] for loop in loops), element)
        for loops, element in zip(maps, (narrow, narrow, "i32"), strict=True)
    )
    iterators = join('"parallel"' if loop in maps[2] else '"reduction"' for loop in range(len(sizes)))
    spelled = join(affine_map(len(sizes), [f"d{loop}" for loop in loops]) for loops in maps)
    text = (
        f"vector.contract {{indexing_maps = [{spelled}], iterator_types = [{iterators}]}} {lhs}, {rhs}, {acc}"
        f" : {lhs.type}, {rhs.type} into {acc.type}"
    )
    # MLIR 22 forgets to transpose the mask when it lowers one whose result is transposed.
    return [_maybe_masked(p, text, sizes, acc.type) if maps[2] == sorted(maps[2]) else p.op(text, acc.type)]


def _window(p, may_broadcast):
    base = p.tensor(shape := _shape(p), "i32")
    dims = p.rng.sample(range(len(shape)), p.rng.randint(1, len(shape)))
    start = [p.rng.randrange(size + (dim in dims)) for dim, size in enumerate(shape)]
    lanes = {dim: p.rng.randint(1, 3) for dim in dims}
    # MLIR 22 lowers the mask of a transfer that skips a dim to invalid IR.
    is_masked = p.rng.random() < 0.5 and len(dims) in (1, len(shape) - min(dims))
    mask = f", {_mask(p, [lanes[dim] for dim in sorted(dims)])}" if is_masked else ""
    if may_broadcast and p.rng.random() < 0.3:
        dims.insert(p.rng.randint(0, len(dims)), None)
    fits = [dim is None or (start[dim] + lanes[dim] <= shape[dim] and p.rng.random() < 0.5) for dim in dims]
    map_ = affine_map(len(shape), ["0" if dim is None else f"d{dim}" for dim in dims])
    options = f"{mask} {{in_bounds = {str(fits).lower()}, permutation_map = {map_}}}"
    return base, f"{base}[{join(map(p.index, start))}]", options, tuple(lanes.get(dim, 2) for dim in dims)


def _reads(p):
    base, place, options, shape = _window(p, may_broadcast=True)
    type_ = Vector("i32", shape)
    return [p.op(f"vector.transfer_read {place}, {p.scalar('i32')}{options} : {base.type}, {type_}", type_)]


def _writes(p):
    base, place, options, shape = _window(p, may_broadcast=False)
    source = _vector(p, shape, "i32")
    return [p.op(f"vector.transfer_write {source}, {place}{options} : {source.type}, {base.type}", base.type)]


def _gathers(p):
    base = p.tensor(shape := _shape(p, 1, 2), "i32", dims=shape)
    count, first = math.prod(shape), p.rng.randrange(shape[-1])
    distances = [at - first for at in p.rng.sample(range(count), p.rng.randint(1, count))]
    lanes, left = (len(distances),), iter(distances)
    offsets, mask, other = _vector(p, lanes, "i8", lambda *_: next(left)), _mask(p, lanes), _vector(p, lanes, "i32")
    place = f"{base}[{join(map(p.index, [*[0] * (len(shape) - 1), first]))}][{offsets}], {mask}, {other}"
    types = join(value.type for value in (base, offsets, mask, other))
    return [
        p.op(f"vector.gather {place} : {types} into {other.type}", other.type),
        p.op(f"vector.scatter {place} : {types} -> {base.type}", base.type),
    ]


def _buffers(p):
    whole, lanes = _vector(p, shape := _shape(p, 1, 2), "i32"), (p.rng.randint(1, shape[-1]),)
    type_, (origin, bounds) = str(whole.type).replace("vector", "memref"), _whole(p, shape)
    buffer = p.op(f"memref.alloca() : {type_}", type_)
    p.lines.append(f"vector.transfer_write {whole}, {buffer}{origin} {bounds} : {whole.type}, {type_}")
    results = []
    for load, store in (("load", "store"), ("maskedload", "maskedstore"), ("expandload", "compressstore")):
        start = [*map(p.rng.randrange, shape[:-1]), p.rng.randint(0, shape[-1] - lanes[0])]
        place, other = f"{buffer}[{join(map(p.index, start))}]", _vector(p, lanes, "i32")
        if load == "load":
            results.append(p.op(f"vector.load {place} : {type_}, {other.type}", other.type))
            p.lines.append(f"vector.store {other}, {place} : {type_}, {other.type}")
        else:
            operands = f"{place}, {(mask := _mask(p, lanes))}, {other} : {type_}, {mask.type}, {other.type}"
            results.append(p.op(f"vector.{load} {operands} into {other.type}", other.type))
            p.lines.append(f"vector.{store} {operands}")
    read = f"vector.transfer_read {buffer}{origin}, {p.scalar('i32')} {bounds} : {type_}, {whole.type}"
    return [*results, p.op(read, whole.type)]


FAMILIES = {
    "shapes": _family(6, _rearrangements, _shuffles, _bitcasts, _elements, _positions, _strided_slices),
    "arithmetic": _family(12, _reductions, _multi_reductions, _scans, _products, _contractions),
    "transfers": _family(16, _reads, _writes, _gathers),
    "buffers": _family(8, _buffers),
}
