"""Programs of the tensor dialect."""

import itertools
import math

from tests.runner import values
from tests.runner.program import INDEX, Type, dynamic, join, several, static


def _groups(program):
    """A shape split into runs of dims, and the reassociation that says so."""
    parts = [program.shape(1, 3 - rank // 2) for rank in [program.rng.randint(1, 3)] for _ in range(rank)]
    numbers = itertools.count()
    return parts, [[next(numbers) for _ in part] for part in parts]


def _merged(dims):
    return None if None in dims else math.prod(dims)


def _expand(program):
    parts, groups = _groups(program)
    dims = []
    for part in parts:
        # The lowering finds a dynamic size by division, so a group can have only one, and no zero beside it.
        chosen = part.index(0) if 0 in part else program.rng.randrange(len(part))
        loose = program.dims(part) if part.count(0) < 2 else part
        dims.append([loose[at] if at == chosen else size for at, size in enumerate(part)])
    source = program.tensor(list(map(math.prod, parts)), program.element(), dims=map(_merged, dims))
    sizes = program.mixed(list(itertools.chain(*parts)), list(itertools.chain(*dims)))
    type_ = Type(source.type.element, static(sizes))
    text = f"tensor.expand_shape {source} {groups} output_shape [{join(sizes)}] : {source.type} into {type_}"
    return [program.op(text, type_)]


def _collapse(program):
    parts, groups = _groups(program)
    source = program.tensor(list(itertools.chain(*parts)), program.element())
    type_ = Type(source.type.element, tuple(_merged([source.type.dims[dim] for dim in group]) for group in groups))
    return [program.op(f"tensor.collapse_shape {source} {groups} : {source.type} into {type_}", type_)]


def _through_rank_0(program):
    element, ones = program.element(), [1] * program.rng.randint(1, 3)
    source = program.tensor(ones, element, dims=ones)
    point, type_ = Type(element, ()), Type(element, (1,) * program.rng.randint(1, 3))
    collapsed = program.op(f"tensor.collapse_shape {source} [] : {source.type} into {point}", point)
    text = f"tensor.expand_shape {collapsed} [] output_shape {list(type_.dims)} : {point} into {type_}"
    return [collapsed, program.op(text, type_)]


def _reshape(program):
    shape = program.shape(1, 4)
    source = program.tensor(shape, program.element())
    program.rng.shuffle(shape)
    cut = program.rng.randint(0, len(shape))
    shape = [math.prod(shape[:cut]), *shape[cut:]]
    sizes, type_ = iter(shape), Type(source.type.element, program.dims(shape))
    entries = program.tensor([len(shape)], program.rng.choice(("index", "i32")), lambda *_: next(sizes), [len(shape)])
    return [program.op(f"tensor.reshape {source}({entries}) : ({source.type}, {entries.type}) -> {type_}", type_)]


def _cast_and_measure(program):
    shape = program.shape()
    source = program.tensor(shape, program.element())
    type_ = Type(source.type.element, program.dims(shape))
    cast = program.op(f"tensor.cast {source} : {source.type} to {type_}", type_)
    sizes = [program.op(f"tensor.dim {cast}, {program.index(dim)} : {type_}", INDEX) for dim in range(len(shape))]
    return [cast, program.op(f"tensor.rank {cast} : {type_}", INDEX), *sizes]


def reshapes(rng):
    return several(rng, 14, _expand, _collapse, _reshape, _cast_and_measure) + several(rng, 3, _through_rank_0)


def _window(program, strides):
    """The shape of a whole tensor, the text of a slice of it, and the slice's shape and dims, less some unit dims."""
    rng, whole, offsets = program.rng, [], []
    shape = [rng.choice((1, program.size(), program.size())) for _ in range(rng.randint(1, 3))]
    steps = [rng.choice(strides) for _ in shape]
    for size, stride in zip(shape, steps, strict=True):
        before, span = rng.randint(0, 2), (size - 1) * abs(stride) + 1 if size else 0
        offsets.append(before + (span - 1 if size and stride < 0 else 0))
        whole.append(before + span + rng.randint(0, 1))
    sizes = program.mixed(shape)
    # The verifier refuses some legal slices when it can see them: an empty one at the end, or a stride of 0.
    offsets = program.mixed(offsets, None if all(shape) else [None] * len(shape))
    kept = [dim for dim, size in enumerate(sizes) if size != 1 or rng.random() < 0.3]
    if len(kept) < len(sizes) and any(sizes[dim] == 1 for dim in kept):
        # The lowering tells dropped unit dims from kept ones by their strides, and can crash on dynamic ones.
        steps = [1 if size == 1 else step for size, step in zip(sizes, steps, strict=True)]
        steps = program.mixed(steps, [step or None for step in steps])
    else:
        steps = program.mixed(steps, None if all(steps) else [None] * len(shape))
    text = f"[{join(offsets)}] [{join(sizes)}] [{join(steps)}]"
    return whole, text, [shape[dim] for dim in kept], static(sizes[dim] for dim in kept)


def _extract_slice(program):
    whole, window, _, dims = _window(program, (1, 1, 2, 3, -1, -2, 0))
    source = program.tensor(whole, program.element())
    type_ = Type(source.type.element, dims)
    return [program.op(f"tensor.extract_slice {source}{window} : {source.type} to {type_}", type_)]


def _insert_slice(program):
    whole, window, shape, dims = _window(program, (1, 1, 2, 3, -1, -2))
    source = program.tensor(shape, program.element(), dims=dims)
    dest = (program.empty if program.rng.random() < 0.1 else program.tensor)(whole, source.type.element)
    return [program.op(f"tensor.insert_slice {source} into {dest}{window} : {source.type} into {dest.type}", dest.type)]


def slices(rng):
    return several(rng, 45, _extract_slice, _insert_slice)


def _extract_and_insert(program):
    shape = [size or 1 for size in program.shape()]
    source = program.tensor(shape, program.element())
    read, write = (join(program.index(program.rng.randrange(size)) for size in shape) for _ in range(2))
    element = program.op(f"tensor.extract {source}[{read}] : {source.type}", Type(source.type.element))
    text = f"tensor.insert {program.scalar(source.type.element)} into {source}[{write}] : {source.type}"
    return [element, program.op(text, source.type)]


def _from_elements(program):
    type_ = Type(program.element(), tuple(program.shape(max_rank=2)))
    elements = join(program.scalar(type_.element) for _ in range(math.prod(type_.dims)))
    return [program.op(f"tensor.from_elements {elements} : {type_}", type_)]


def _splat(program):
    sizes = program.mixed(program.shape())
    type_, operands = Type(program.element(), static(sizes)), f"[{dynamic(sizes)}]" if dynamic(sizes) else ""
    return [program.op(f"tensor.splat {program.scalar(type_.element)}{operands} : {type_}", type_)]


def _region_of_indices(program, rank):
    """Yields an i32 that tells all positions apart."""
    indices, digits = [f"%i{dim}" for dim in range(rank)], (f"d{dim} * {16**dim}" for dim in range(rank))
    code = f"affine_map<({join(f'd{dim}' for dim in range(rank))})[s0] -> ({' + '.join(['s0', *digits])})>"
    return (
        f"{{\n^bb0({join(f'{index}: index' for index in indices)}):\n"
        f"%code = affine.apply {code}({join(indices)})[{program.index(program.rng.randint(-99, 99))}]\n"
        "%narrow = arith.index_cast %code : index to i32\ntensor.yield %narrow : i32\n}"
    )


def _generate(program):
    sizes = program.mixed(program.shape())
    type_ = Type("i32", static(sizes))
    return [program.op(f"tensor.generate {dynamic(sizes)} {_region_of_indices(program, len(sizes))} : {type_}", type_)]


def _constants(program, element):
    """MLIR prints a long constant in hex, a short one in decimal, and a splat as one element."""
    rng, results = program.rng, []
    for shape in (program.shape(), [len(values.awkward(element))], [3, 35]):
        elements = [*values.awkward(element), *(values.varied(rng, element) for _ in range(125))][: math.prod(shape)]
        type_ = Type(element, tuple(shape))
        results.append(program.op(f"arith.constant {values.dense(elements, shape, element)} : {type_}", type_))
    one, type_ = values.literal(values.varied(rng, element), element), Type(element, (2, 3))
    results.append(program.op(f"arith.constant dense<{one}> : {type_}", type_))
    return [*results, program.op(f"arith.constant {one}" + f" : {element}" * (element != "i1"), Type(element))]


def elements(rng):
    constants = [lambda program, element=element: _constants(program, element) for element in values.ELEMENTS]
    return several(rng, 10, _extract_and_insert, _from_elements, _splat, _generate) + several(rng, 1, *constants)


def _pad(program):
    rng, shape = program.rng, program.shape(1)
    low, high = ([rng.randint(0, 2) for _ in shape] for _ in range(2))
    if rng.random() < 0.7:
        element, region = "i32", _region_of_indices(program, len(shape))
    else:
        element, indices = program.element(), join(f"%i{dim}: index" for dim in range(len(shape)))
        region = f"{{\n^bb0({indices}):\ntensor.yield {program.scalar(element)} : {element}\n}}"
    source, low, high = program.tensor(shape, element), program.mixed(low), program.mixed(high)
    parts = zip(static(low), source.type.dims, static(high), strict=True)
    type_ = Type(element, tuple(None if None in sizes else sum(sizes) for sizes in parts))
    text = f"tensor.pad {source} low[{join(low)}] high[{join(high)}] {region} : {source.type} to {type_}"
    return [program.op(text, type_)]


def _concat(program):
    shape, element = program.shape(1), program.element()
    dim, lengths = program.rng.randrange(len(shape)), [program.size() for _ in range(program.rng.randint(1, 4))]
    *parts, whole = ([*shape[:dim], length, *shape[dim + 1 :]] for length in [*lengths, sum(lengths)])
    sources, type_ = [program.tensor(part, element) for part in parts], Type(element, program.dims(whole))
    text = f"tensor.concat dim({dim}) {join(sources)} : ({join(source.type for source in sources)}) -> {type_}"
    return [program.op(text, type_)]


def pads_and_concats(rng):
    return several(rng, 20, _pad, _concat)
