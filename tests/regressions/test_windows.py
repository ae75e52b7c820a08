"""A model's finding is bisected to the few ops that a compiler gets wrong."""

import pkgutil
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from prover import Verdict
from prover.regressions.finding import Finding
from prover.regressions.windows import narrowed
from tests.support import function, read_function

ATTENTION = (Path(__file__).parents[1] / "models" / "attention.mlir").read_text()


class InThisProcess:
    def submit(self, name, arguments, seconds):
        future = Future()
        future.set_result(pkgutil.resolve_name(name)(*arguments))
        return future


def narrowed_to(text, name, *needed):
    finding = Finding(verdict=Verdict.CRASHED, reason="", before=text, function=name)

    def same_fault(program, function):
        return replace(finding, before=program, function=function) if all(op in program for op in needed) else None

    return narrowed(InThisProcess(), finding, same_fault).before


def test_only_the_ops_that_the_fault_needs_are_left():
    left = narrowed_to(ATTENTION, "main", "arith.subf", "math.exp")
    assert [op.name for op in read_function(left).body.ops].count("linalg.generic") == 2
    assert "matmul" not in left


def test_a_part_of_an_imported_model_stands_alone():
    type_ = "tensor<?xf32>"
    steps = [f"%v{at + 1} = math.{'exp' if at == 0 else 'sin'} %v{at} : {type_}" for at in range(12)]
    text = function(
        f"(%view: !hal.buffer_view) -> {type_}",
        "%n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index",
        f"%v0 = hal.tensor.import %view : !hal.buffer_view -> {type_}{{%n}}",
        *steps,
        "return %v12",
    )
    left = narrowed_to(text, "f", "math.exp")
    assert "math.exp" in left
    assert "hal." not in left and "math.sin" not in left
