"""Pairs to mutate: random programs, each with what the bundled compiler makes of it."""

import importlib
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from prover.dialects.arith import kinds as arith_kinds

_SEPARATOR = "// -----\n"
_PASSES = [
    ["--canonicalize", "--cse"],
    ["--linalg-generalize-named-ops", "--linalg-fuse-elementwise-ops"],
    ["--linalg-fold-unit-extent-dims"],
    [],
]
# The tests' generators: between them they have every modelled op.
_FAMILIES = {
    "tensors": "reshapes slices elements pads_and_concats",
    "control": "affine_ops branches",
    "generic": "generics",
    "named": "simple_ops contractions convolutions",
    "packing": "static_tiles dynamic_tiles",
}
_INTEGER_OPS = [
    *sorted(arith_kinds.DIVISIONS),
    *["addi", "subi", "muli", "andi", "ori", "xori", "shli", "shrsi", "shrui", "maxsi", "minui"] * 2,
]
_FLOAT_OPS = ["addf", "subf", "mulf", "divf", "maximumf", "minimumf", "maxnumf", "minnumf"]


def _scalar_program(generator: random.Random) -> str:
    type_ = generator.choice(["i4", "i8", "i32", "index", "f16", "f32"])
    is_float, values, lines = type_.startswith("f"), ["%a", "%b"], []
    for number in range(generator.randint(2, 5)):
        constant = generator.choice(["0.0", "-0.0", "1.0", "2.0"] if is_float else ["0", "1", "-1", "2", "3", "4", "7"])
        lines.append(f"%k{number} = arith.constant {constant} : {type_}")
        a, b = values[-1], generator.choice([*values, *[f"%k{number}"] * 2])
        if generator.random() < 0.2:
            predicate = generator.choice(arith_kinds.FLOAT_PREDICATES if is_float else arith_kinds.INTEGER_PREDICATES)
            lines.append(f"%c{number} = arith.cmp{'f' if is_float else 'i'} {predicate}, {a}, {b} : {type_}")
            op = f"arith.select %c{number}, {generator.choice(values)}, {b}"
        elif generator.random() < 0.2:
            op = f"{generator.choice(['arith.negf', 'math.absf', 'math.floor']) if is_float else 'math.absi'} {a}"
        else:
            op = f"arith.{generator.choice(_FLOAT_OPS if is_float else _INTEGER_OPS)} {a}, {b}"
        lines.append(f"%v{number} = {op} : {type_}")
        values.append(f"%v{number}")
    header = f"func.func @f(%a: {type_}, %b: {type_}) -> {type_} {{"
    return "\n".join([header, *lines, f"return {values[-1]} : {type_}", "}"])


def _makers(generator: random.Random) -> list[Callable[[], str]]:
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    fusible, chains = importlib.import_module("tests.programs").Program, importlib.import_module("tests.chains")
    families = [
        getattr(importlib.import_module(f"tests.runner.{module}"), name)(generator)
        for module, names in _FAMILIES.items()
        for name in names.split()
    ]
    return [
        *[lambda: fusible(generator, length=generator.randint(2, 4)).text] * 2,
        *[lambda: generator.choice(generator.choice(families)).text()] * 2,
        lambda: chains.random_chain(generator)[0].text,
        lambda: _scalar_program(generator),
    ]


def generated_pairs(count: int, seed: int) -> list[tuple[str, str]]:
    """Fewer than `count` if the compiler rejects a program, or dies."""
    generator = random.Random(seed)
    makers, pairs = _makers(generator), list[tuple[str, str]]()
    batches = max(len(_PASSES), count // 25)
    for batch in range(batches):
        texts = [generator.choice(makers)() for _ in range(batch, count, batches)]
        command = [
            str(Path(sys.executable).with_name("iree-opt")),
            "--split-input-file",
            *_PASSES[batch % len(_PASSES)],
        ]
        run = subprocess.run(command, input=f"\n{_SEPARATOR}".join(texts), capture_output=True, text=True)
        pairs += [pair for pair in zip(texts, run.stdout.split(_SEPARATOR), strict=False) if pair[1].strip()]
    return pairs
