"""Times `opt` on one function of transformer-like layers, at 1,000 and at 10,000 ops.

usage: python benchmarks/rewriting.py [RUNS]

Ops in bodies do not count. Layers differ in their sizes and bodies, so that a cached proof does not serve them all.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from measure import run_command

_SECONDS, _RATIO, _MEGABYTES = 10, 12, 1024
_BINARY = ("addf", "mulf", "subf", "maximumf")
_UNARY = ("math.exp", "math.tanh", "math.rsqrt", "arith.negf")

# A name, and its sizes: numbers, or the names of indices.
Tensor = tuple[str, list[int | str]]


def _type(sizes: list[int | str]) -> str:
    return "tensor<" + "".join(f"{size if isinstance(size, int) else '?'}x" for size in sizes) + "f32>"


class _Model:
    def __init__(self) -> None:
        self.lines = ["%c0 = arith.constant 0 : index", "%batch = tensor.dim %x, %c0 : tensor<?x128x768xf32>"]
        self._random = random.Random(0)

    def _op(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def _reshape(self, source: Tensor, groups: list[list[int]], sizes: list[int | str]) -> Tensor:
        expands = len(sizes) > len(source[1])
        shape = f" output_shape [{', '.join(map(str, sizes))}]" * expands
        types = f"{_type(source[1])} into {_type(sizes)}"
        return self._op(
            f"tensor.{'expand' if expands else 'collapse'}_shape {source[0]} {groups}{shape} : {types}"
        ), sizes

    def _map(self, *inputs: Tensor) -> Tensor:
        """An input of lower rank is broadcast along the first dims."""
        sizes = inputs[0][1]
        loops = [f"d{loop}" for loop in range(len(sizes))]
        init = self._op(f"tensor.empty({', '.join(s for s in sizes if isinstance(s, str))}) : {_type(sizes)}")
        used = (loops[len(loops) - len(own) :] for _, own in (*inputs, inputs[0]))
        maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(own)})>" for own in used)
        kinds = ", ".join(['"parallel"'] * len(loops))
        ins = f"{', '.join(name for name, _ in inputs)} : {', '.join(_type(own) for _, own in inputs)}"
        pick = self._random.choice
        step = f"arith.{pick(_BINARY)} %a0, %a1" if len(inputs) == 2 else f"{pick(_UNARY)} %a0"
        arguments = ", ".join(f"%a{at}: f32" for at in range(len(inputs) + 1))
        body = f"^bb0({arguments}): %r = {step} : f32 linalg.yield %r : f32"
        header = f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
        return self._op(f"{header} ins({ins}) outs({init} : {_type(sizes)}) {{ {body} }} -> {_type(sizes)}"), sizes

    def _kernel(self, name: str, source: Tensor) -> Tensor:
        return self._op(f'"model.{name}"({source[0]}) : ({_type(source[1])}) -> {_type(source[1])}'), source[1]

    def layer(self, x: Tensor) -> Tensor:
        heads = self._random.choice((4, 6, 8, 12, 16, 24))
        rows = self._op("affine.apply affine_map<()[s0] -> (s0 * 128)>()[%batch]")
        flat = self._reshape(x, [[0, 1], [2]], [rows, 768])
        projected = self._map(self._kernel("project", flat), ("%bias", [768]))
        tokens = self._reshape(projected, [[0, 1], [2]], ["%batch", 128, 768])
        split = self._reshape(tokens, [[0], [1], [2, 3]], ["%batch", 128, heads, 768 // heads])
        attended = self._kernel("attend", self._map(split))
        joined = self._reshape(attended, [[0], [1], [2, 3]], ["%batch", 128, 768])
        hidden = self._map(self._map(self._reshape(joined, [[0, 1], [2]], [rows, 768])), ("%bias", [768]))
        return self._kernel("normalize", self._map(self._reshape(hidden, [[0, 1], [2]], ["%batch", 128, 768]), x))


def program(op_count: int) -> str:
    model = _Model()
    x: Tensor = ("%x", ["%batch", 128, 768])
    while len(model.lines) < op_count:
        x = model.layer(x)
    type_ = _type(x[1])
    header = f"func.func @model(%x: {type_}, %bias: tensor<768xf32>) -> {type_} {{"
    return "\n".join([header, *model.lines, f"return {x[0]} : {type_}", "}"])


def _measure(op_count: int, run_count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.mlir"), Path(folder, "out.mlir")
        source.write_text(program(op_count))
        runs = [run_command("opt", source, "-o", output, "--json") for _ in range(run_count)]
        reshapes = [path.read_text().count("_shape %") for path in (source, output)]
    seconds, megabytes = statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
    applied = sum(step["applied"] for step in runs[0].results)
    print(
        f"{op_count} ops: {seconds:.1f} s, {megabytes:.0f} MB; {applied} rewrites applied, "
        f"{len(runs[0].results) - applied} declined; reshapes {reshapes[0]} -> {reshapes[1]}"
    )
    return seconds, megabytes


def main(run_count: int) -> int:
    (small, _), (large, megabytes) = _measure(1000, run_count), _measure(10_000, run_count)
    print(f"ratio {large / small:.1f}; targets: {_SECONDS} s, a ratio of {_RATIO}, {_MEGABYTES} MB")
    return 0 if small <= _SECONDS and large <= _RATIO * small and megabytes <= _MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 3))
