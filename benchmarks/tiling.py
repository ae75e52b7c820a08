"""Proof time for a dynamic dense layer that is tiled at two levels, with its fill and bias fused into the tiles.

Exits 1 if a target is missed.
"""

import sys
from collections.abc import Sequence

from case_files import Texts, conclude
from measure import run_check

_PROOF_SECONDS = 2.0
_MATRIX, _ROW = "tensor<?x?xf32>", "tensor<?xf32>"
_ZERO = "arith.constant 0.0 : f32"
_BIAS = """linalg.generic {{indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
    iterator_types = ["parallel", "parallel"]}} ins({bias} : tensor<?xf32>) outs({sums} : tensor<?x?xf32>) {{
  ^bb0(%term: f32, %sum: f32):
    %biased = arith.addf %sum, %term : f32
    linalg.yield %biased : f32
  }} -> tensor<?x?xf32>"""
# Rows and columns of the outer tiles; rows, columns and depth of the inner ones. None is dynamic.
TILE_SIZES: list[Sequence[int | None]] = [
    (8, 6, 3, 2, 2),
    (1, 1, 1, 1, 1),
    (64, 128, 8, 16, 32),
    (4096, 1000, 7, 333, 1024),
    (None, None, None, None, None),
]


def _loop(name: str, size: str, step: str, init: str, *body: str) -> str:
    """Its body sees `%NAME`, `%NAME_size` and `%NAME_carried`, and yields `%NAME_next`."""
    return "\n".join(
        [
            f"%{name}_done = scf.for %{name} = %c0 to {size} step {step}",
            f"iter_args(%{name}_carried = {init}) -> {_MATRIX} {{",
            f"%{name}_size = affine.min affine_map<(at)[size, tile] -> (size - at, tile)>(%{name})[{size}, {step}]",
            *body,
            f"scf.yield %{name}_next : {_MATRIX}\n}}",
        ]
    )


def _window(rows: str, columns: str) -> str:
    return f"[%{rows}, %{columns}] [%{rows}_size, %{columns}_size] [1, 1]"


def _slice(result: str, source: str, window: str) -> str:
    return f"{result} = tensor.extract_slice {source}{window} : {_MATRIX} to {_MATRIX}"


def _insert(result: str, source: str, dest: str, window: str) -> str:
    return f"{result} = tensor.insert_slice {source} into {dest}{window} : {_MATRIX} into {_MATRIX}"


def _matmul(result: str, left: str, right: str, init: str) -> str:
    return f"{result} = linalg.matmul ins({left}, {right} : {_MATRIX}, {_MATRIX}) outs({init} : {_MATRIX}) -> {_MATRIX}"


def _fill(result: str, dest: str) -> str:
    return f"{result} = linalg.fill ins(%zero : f32) outs({dest} : {_MATRIX}) -> {_MATRIX}"


def dense_layer(tile_sizes: Sequence[int | None]) -> Texts:
    """BEFORE is not tiled. A dynamic tile size is one more than the size of an argument."""
    arguments = "".join(f", %given{at}: {_ROW}" for at, size in enumerate(tile_sizes) if size is None)
    head = [
        f"func.func @dense(%a: {_MATRIX}, %b: {_MATRIX}, %bias: {_ROW}{arguments}) -> {_MATRIX} {{",
        f"%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%zero = {_ZERO}",
        f"%m = tensor.dim %a, %c0 : {_MATRIX}\n%depth = tensor.dim %a, %c1 : {_MATRIX}",
        f"%n = tensor.dim %b, %c1 : {_MATRIX}\n%empty = tensor.empty(%m, %n) : {_MATRIX}",
    ]
    before = [_fill("%zeros", "%empty"), _matmul("%sums", "%a", "%b", "%zeros")]
    before.append(f"%result = {_BIAS.format(bias='%bias', sums='%sums')}\nreturn %result : {_MATRIX}\n}}")
    steps = [
        f"%d{at} = tensor.dim %given{at}, %c0 : {_ROW}\n%t{at} = arith.addi %d{at}, %c1 : index"
        if size is None
        else f"%t{at} = arith.constant {size} : index"
        for at, size in enumerate(tile_sizes)
    ]
    innermost = _loop(
        *("k", "%depth", "%t4", "%y_carried"),
        _slice("%left", "%rows", _window("x", "k")),
        _slice("%right", "%columns", _window("k", "y")),
        _slice("%so_far", "%k_carried", _window("x", "y")),
        _matmul("%more", "%left", "%right", "%so_far"),
        _insert("%k_next", "%more", "%k_carried", _window("x", "y")),
    )
    inner_columns = _loop("y", "%j_size", "%t3", "%x_carried", innermost.replace("%k_done", "%y_next"))
    tile = _loop(
        *("j", "%n", "%t1", "%i_carried"),
        _slice("%rows", "%a", "[%i, 0] [%i_size, %depth] [1, 1]"),
        _slice("%columns", "%b", "[0, %j] [%depth, %j_size] [1, 1]"),
        _slice("%old", "%j_carried", _window("i", "j")),
        _fill("%zeros", "%old"),
        _loop("x", "%i_size", "%t2", "%zeros", inner_columns.replace("%y_done", "%x_next")),
        f"%terms = tensor.extract_slice %bias[%j] [%j_size] [1] : {_ROW} to {_ROW}",
        f"%tile = {_BIAS.format(bias='%terms', sums='%x_done')}",
        _insert("%j_next", "%tile", "%j_carried", _window("i", "j")),
    )
    after = [*steps, _loop("i", "%m", "%t0", "%empty", tile.replace("%j_done", "%i_next"))]
    return "\n".join([*head, *before]), "\n".join([*head, *after, f"return %i_done : {_MATRIX}\n}}"])


def main() -> int:
    is_met = True
    for tile_sizes in TILE_SIZES:
        run = run_check([dense_layer(tile_sizes)], "--jobs", "1")
        (result,) = run.results
        sizes = ", ".join("dynamic" if size is None else str(size) for size in tile_sizes)
        print(f"tiles {sizes}: {result['verdict']} in {result['seconds']:.2f} s; {run.cpu_seconds:.2f} s of CPU in all")
        is_met &= result["verdict"] == "proved" and result["seconds"] <= _PROOF_SECONDS
    return conclude(is_met)


if __name__ == "__main__":
    sys.exit(main())
