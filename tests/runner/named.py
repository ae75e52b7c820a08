"""Programs of the named linalg ops."""

from tests.runner import values
from tests.runner.program import affine_map, generate, join, several, typed

# The dims of each input and of the output, by letter.
_CONTRACTIONS = {
    "dot": "k k ",
    "matvec": "mk k m",
    "vecmat": "k kn n",
    "matmul": "mk kn mn",
    "batch_matvec": "bmk bk bm",
    "batch_vecmat": "bk bkn bn",
    "batch_matmul": "bmk bkn bmn",
    "batch_reduce_matmul": "bmk bkn mn",
    "mmt4d": "mkpr nkqr mnpq",
    "quantized_matmul": "mk kn mn",
}
# d, h and w are spatial: an image, then a window, then the output.
_WINDOWED = {
    "conv_1d": "w w w",
    "conv_2d": "hw hw hw",
    "conv_1d_nwc_wcf": "nwc wcf nwf",
    "conv_1d_ncw_fcw": "ncw fcw nfw",
    "conv_2d_nhwc_hwcf": "nhwc hwcf nhwf",
    "conv_2d_nhwc_hwcf_q": "nhwc hwcf nhwf",
    "conv_2d_nhwc_fhwc": "nhwc fhwc nhwf",
    "conv_2d_nchw_fchw": "nchw fchw nfhw",
    "conv_2d_ngchw_gfchw": "ngchw gfchw ngfhw",
    "conv_3d_ndhwc_dhwcf": "ndhwc dhwcf ndhwf",
    "depthwise_conv_1d_nwc_wc": "nwc wc nwc",
    "depthwise_conv_2d_nchw_chw": "nchw chw nchw",
    "depthwise_conv_2d_nhwc_hwcm": "nhwc hwcm nhwcm",
    "pooling_nwc_sum": "nwc w nwc",
    "pooling_ncw_max": "ncw w ncw",
    "pooling_nchw_sum": "nchw hw nchw",
    "pooling_nhwc_max": "nhwc hw nhwc",
    "pooling_nhwc_min": "nhwc hw nhwc",
    "pooling_nhwc_max_unsigned": "nhwc hw nhwc",
    "pooling_nwc_min_unsigned": "nwc w nwc",
    "pooling_ndhwc_max": "ndhwc dhw ndhwc",
}
# Of the inputs, and of the output.
_PRECISIONS = (("f32", "f32"), ("i32", "i32"), ("i8", "i32"), ("f16", "f32"), ("i8", "f32"))


def _named(program, name, inputs, output, attributes=""):
    return [
        program.op(
            f"linalg.{name} {attributes} ins({typed(inputs)}) outs({typed([output])}) -> {output.type}", output.type
        )
    ]


def _operands(program, name, shapes):
    is_quantized = name.startswith("quantized") or name.endswith("_q")
    narrow, wide = ("i8", "i32") if is_quantized or "unsigned" in name else program.rng.choice(_PRECISIONS)
    inputs = [program.tensor(shape, narrow, values.ordinary) for shape in shapes[:2]]
    zero_points = [program.scalar(wide) for _ in range(2 * is_quantized)]
    return inputs + zero_points, program.tensor(shapes[2], wide, values.ordinary)


def _contraction(program, name):
    layouts = _CONTRACTIONS[name].split(" ")
    sizes = {letter: min(program.size(), 3) for letter in "bmnkpqr"}
    return _named(program, name, *_operands(program, name, [[sizes[at] for at in layout] for layout in layouts]))


def _contraction_with_maps(program):
    rng, sizes = program.rng, [program.size() for _ in range(3)]
    name = rng.choice(("matmul", "contract"))
    layouts = [rng.sample([0, 2], 2), rng.sample([2, 1], 2), [0, 1] if name == "matmul" else rng.sample([0, 1], 2)]
    maps = f"indexing_maps = [{join(affine_map(3, (f'd{loop}' for loop in layout)) for layout in layouts)}]"
    cast = f"{{cast = #linalg.type_fn<cast_{rng.choice(('signed', 'unsigned'))}>}}"
    operands = _operands(program, name, [[sizes[loop] for loop in layout] for layout in layouts])
    return _named(program, name, *operands, f"{maps} {cast}")


def _windowed(program, name):
    rng, layouts = program.rng, _WINDOWED[name].split()
    spatial, is_plain = [letter for letter in layouts[0] if letter in "dhw"], name in ("conv_1d", "conv_2d")
    image = {letter: rng.randint(1, 2) for letter in "ngcfm"}
    window, output, limit = dict(image), dict(image), 1 if is_plain else 3 if len(spatial) < 3 else 2
    strides, dilations = ([rng.randint(1, limit) for _ in spatial] for _ in range(2))
    for letter, stride, dilation in zip(spatial, strides, dilations, strict=True):
        window[letter], output[letter] = rng.choice((1, 2, 2, 3)), rng.choice((1, 2, 2, 3))
        image[letter] = (output[letter] - 1) * stride + (window[letter] - 1) * dilation + rng.randint(1, 2)
    shapes = [[sizes[at] for at in layout] for sizes, layout in zip((image, window, output), layouts, strict=True)]
    vector = f"tensor<{len(spatial)}xi64>"
    attributes = f"{{strides = dense<{strides}> : {vector}, dilations = dense<{dilations}> : {vector}}}"
    return _named(program, name, *_operands(program, name, shapes), "" if is_plain else attributes)


def contractions(rng):
    programs = [generate(rng, _contraction, name) for name in _CONTRACTIONS for _ in range(2)]
    return programs + several(rng, 8, _contraction_with_maps)


def convolutions(rng):
    return [generate(rng, _windowed, name) for name in _WINDOWED for _ in range(2)]


def _fill(program):
    element = program.element()
    return _named(program, "fill", [program.scalar(element)], program.empty(program.shape(), element))


def _copy(program):
    shape, (narrow, wide) = program.shape(), program.rng.choice(_PRECISIONS)
    cast = f"{{cast = #linalg.type_fn<cast_{program.rng.choice(('signed', 'unsigned'))}>}}"
    return _named(program, "copy", [program.tensor(shape, narrow)], program.empty(shape, wide), cast)


def _transpose(program):
    shape = program.shape(2, 4)
    source, order = program.tensor(shape, program.element()), program.permutation(len(shape))
    dest = program.empty([shape[dim] for dim in order], source.type.element, [source.type.dims[dim] for dim in order])
    return [
        program.op(f"linalg.transpose ins({typed([source])}) outs({typed([dest])}) permutation = {order}", dest.type)
    ]


def _with_and_without(program, element):
    """A tensor, one that lacks some of its dims, and those dims."""
    shape = program.shape(1)
    dims = sorted(program.permutation(len(shape))[: program.rng.randint(1, len(shape))])
    whole, kept = program.tensor(shape, element, values.ordinary), [dim for dim in range(len(shape)) if dim not in dims]
    part = program.tensor(
        [shape[dim] for dim in kept], element, values.ordinary, [whole.type.dims[dim] for dim in kept]
    )
    return whole, part, dims


def _broadcast(program):
    whole, part, dims = _with_and_without(program, program.element())
    return [program.op(f"linalg.broadcast ins({typed([part])}) outs({typed([whole])}) dimensions = {dims}", whole.type)]


def _reduce(program):
    whole, part, dims = _with_and_without(program, "f32")
    body = "(%x: f32, %sum: f32) {\n%y = arith.subf %x, %sum : f32\nlinalg.yield %y : f32\n}"
    text = f"linalg.reduce ins({typed([whole])}) outs({typed([part])}) dimensions = {dims} {body}"
    return [program.op(text, part.type)]


def _map(program):
    shape = program.shape()
    dims = program.dims(shape)
    a, b, dest = (program.tensor(shape, "i32", dims=dims) for _ in range(3))
    return [program.op(f"linalg.map {{ arith.subi }} ins({typed([a, b])}) outs({typed([dest])})", dest.type)]


def _positive(rng, element):
    return values.magnitude(values.ordinary(rng, element), element) or 1


def _arithmetic(program, name, elements):
    shape = program.shape()
    draws = [_positive if name.startswith("div") and number else values.ordinary for number in range(len(elements))]
    inputs = [program.tensor(shape, *pair) for pair in zip(elements, draws, strict=True)]
    return _named(program, name, inputs, program.empty(shape, elements[-1]))


def _elementwise(program):
    rng, sizes = program.rng, program.shape(1)
    kind, element = rng.choice(("sub", "mul", "max_signed", "min_signed")), rng.choice(("i32", "f32"))
    order = program.permutation(len(sizes))
    layouts = [order, program.permutation(len(sizes))[rng.randint(0, 1) :], range(len(sizes))]
    *inputs, output = (program.tensor([sizes[at] for at in layout], element, values.ordinary) for layout in layouts)
    maps = join(affine_map(len(sizes), (f"d{loop}" for loop in layout)) for layout in layouts)
    return _named(
        program, "elementwise", inputs, output, f"kind=#linalg.elementwise_kind<{kind}> indexing_maps = [{maps}]"
    )


def simple_ops(rng):
    signatures = [(name, ["f32"]) for name in ("abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt", "square")]
    signatures += [
        (name, [element] * 2) for name in ("add", "sub", "mul", "div", "max", "min") for element in ("i8", "f32")
    ]
    signatures += [("div_unsigned", ["i8", "i8"]), ("select", ["i1", "f32", "f32"])]
    programs = several(rng, 5, _fill, _copy, _transpose, _broadcast, _reduce, _map, _elementwise)
    return programs + [generate(rng, _arithmetic, *signature) for signature in signatures]
