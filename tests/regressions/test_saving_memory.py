import pytest

from tests.refinement.memory_cases import CASES
from tests.stored import edit_record, folders, lit, record_of, replayed, save, saved

_SHOWN = [
    "a wrong stride in expanded metadata",
    "a collapse of a view that is not contiguous",
    "a dropped store to an argument",
    "a dropped store to a global",
    "a write in place to a tensor that is not writable",
    "a to_tensor moved past a store",
    "a copy returned for an argument",
    "another part of an argument returned",
    "one buffer returned for two",
    "a wrong shift into bytes",
]


@pytest.mark.parametrize("names", [_SHOWN[::3], pytest.param(_SHOWN, marks=pytest.mark.long)])
def test_findings_on_memory_replay_and_show_under_the_runner(names, tmp_path, llvm_tool):
    tools = {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
    save(tmp_path, *("\n// -----\n".join(getattr(CASES[name], side) for name in names) for side in ("before", "wrong")))
    found = folders(tmp_path / "saved")
    assert [line["verdict"] for line in replayed(tmp_path / "saved")] == ["refuted"] * len(names)
    assert lit(tmp_path / "saved", "run.mlir", tmp_path, **tools) == {folder.name: True for folder in found}


def test_a_stored_layout_that_its_type_rules_out_is_an_error(tmp_path):
    case = CASES["a to_tensor moved past a store"]
    folder = saved(tmp_path, case.before, case.wrong)
    counterexample = record_of(folder)["counterexample"]
    counterexample["arguments"][0]["strides"] = [2]
    edit_record(folder, counterexample=counterexample)
    (line,) = replayed(folder)
    assert line["verdict"] == "error" and "strides" in line["reason"]
