"""Programs of `linalg.pack` and `linalg.unpack`. Neither bufferizes, so a transform script takes them apart first."""

from tests.runner.program import join, several, static

_ANY = "!transform.any_op"


def _handle(name):
    return f'!transform.op<"{name}">'


def _lower(name, parts):
    return f"""
        %{name} = transform.structured.match ops{{["linalg.{name}"]}} in %root : ({_ANY}) -> {_handle(f"linalg.{name}")}
        transform.structured.lower_{name} %{name} : ({_handle(f"linalg.{name}")}) -> ({join(map(_handle, parts))})"""


# Into a transpose and a reshape. This takes only static tiles.
AS_RESHAPES = _lower("pack", ["tensor.pad", "tensor.expand_shape", "linalg.transpose"]) + _lower(
    "unpack", ["tensor.empty", "linalg.transpose", "tensor.collapse_shape", "tensor.extract_slice"]
)
# Into loops over single tiles, whose size may be dynamic. The script fixes the rank at 2.
AS_LOOPS = f"""
    %ops = transform.structured.match ops{{["linalg.pack", "linalg.unpack"]}} in %root : ({_ANY}) -> {_ANY}
    transform.structured.tile_using_for %ops tile_sizes [1, 1] : ({_ANY}) -> ({_ANY}, {_ANY}, {_ANY})
    %functions = transform.structured.match ops{{["func.func"]}} in %root : ({_ANY}) -> {_ANY}
    transform.apply_patterns to %functions {{ transform.apply_patterns.linalg.decompose_pack_unpack }} : {_ANY}"""


def _tiling(program, is_pack, has_dynamic_tiles):
    rng, element = program.rng, program.element()
    outer = [min(size, 3) for size in (program.shape(2, 2) if has_dynamic_tiles else program.shape(1))]
    is_partial = rng.random() < 0.6
    # The loops of a padded pack crash the bufferization unless every dim is tiled.
    fewest = len(outer) if is_pack and is_partial and has_dynamic_tiles else 1
    tiled = program.permutation(len(outer))[: rng.randint(fewest, len(outer))]
    tiles = {dim: rng.randint(1, 4) for dim in tiled}
    shape = [count * tiles.get(dim, 1) for dim, count in enumerate(outer)]
    if is_partial:
        shape = [size and size - rng.randrange(tiles.get(dim, 1)) for dim, size in enumerate(shape)]
    order = program.permutation(len(outer)) if rng.random() < 0.7 else None
    inner = list(tiles.values())
    entries = program.mixed(inner, [None, *program.dims(inner[1:])] if has_dynamic_tiles else inner)
    plain = program.tensor(shape, element, dims=[None, None] if has_dynamic_tiles else None)
    counts = [None if size is None else count for size, count in zip(plain.type.dims, outer, strict=True)]
    outer, counts = ([sizes[dim] for dim in order or range(len(shape))] for sizes in (outer, counts))
    packed = program.tensor(outer + inner, element, dims=[*counts, *static(entries)])
    layout = f"outer_dims_perm = {order} " * bool(order) + f"inner_dims_pos = {tiled} inner_tiles = [{join(entries)}]"
    if not is_pack:
        return [program.op(f"linalg.unpack {packed} {layout} into {plain} : {packed.type} -> {plain.type}", plain.type)]
    padding = f"padding_value({program.scalar(element)} : {element})" if is_partial else ""
    text = f"linalg.pack {plain} {padding} {layout} into {packed} : {plain.type} -> {packed.type}"
    return [program.op(text, packed.type)]


def static_tiles(rng):
    return several(
        rng, 18, lambda program: _tiling(program, True, False), lambda program: _tiling(program, False, False)
    )


def dynamic_tiles(rng):
    return several(rng, 10, lambda program: _tiling(program, True, True), lambda program: _tiling(program, False, True))
