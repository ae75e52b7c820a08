"""`mlir-prover hunt --from`."""

import json
import re
from random import Random

import pytest

from prover.generate.vary.variations import varied
from prover.workers.pool import Pool, WorkerDiedError
from tests.compiling import right
from tests.stored import ROOT, SAME, command, folders, replayed
from tests.support import read_function

SEEDS = ROOT / "tests" / "seeds"


def findings(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "programs"), [("constant_offset", 48), pytest.param("pad_into_fill", 48, marks=pytest.mark.long)]
)
def test_a_passing_test_leads_to_a_miscompile(llvm_tool, name, programs):
    seed, opt = SEEDS / f"{name}.mlir", llvm_tool("mlir-opt", 22)
    assert command("validate", seed, "--opt", opt).exit_code == 0
    run = command("hunt", "--from", seed, "--opt", opt, "--programs", programs, "--json")
    first = findings(run)[0]
    assert (run.exit_code, first["verdict"], first["counterexample"]["needs_empty"]) == (1, "refuted", False)
    assert (first["seed"], first["seed_location"], bool(first["steps"])) == (name, f"{seed}:2:1", True)
    assert re.search(
        rf"^variations: {programs}; verified: \d+; changed by the passes: \d+; decided: ", run.stderr, re.M
    )


@pytest.mark.long
def test_the_workers_do_not_change_what_is_found_and_a_finding_is_saved(tmp_path):
    def hunt(*more):
        return command("hunt", "--from", SEEDS / "pad_into_fill.mlir", "--programs", 48, *more)

    alone, shared = hunt("-j1"), hunt("-j2", "--save", tmp_path)
    assert alone.stdout.rpartition("programs:")[0] == shared.stdout.rpartition("programs:")[0]
    assert re.search(r"^  from @pad_into_fill at .*, by: .*\n    - ", alone.stdout, re.MULTILINE)
    assert "refuted" in {line["verdict"] for line in replayed(tmp_path)}
    assert all((folder / "test.mlir").exists() for folder in folders(tmp_path))


def test_a_seed_that_the_passes_never_change_is_no_success(tmp_path):
    (tmp_path / "a.mlir").write_text(SAME)
    run = command("hunt", "--from", tmp_path / "a.mlir", "--programs", 20, "--", "--symbol-dce")
    assert run.exit_code == 3
    assert re.search(r"a.mlir:1:1: warning: .* @f, the passes change none of them", run.stderr)


def test_an_element_type_that_a_reduction_cannot_have_is_passed_over():
    seed = """func.func @f(%x: vector<2xf32>) -> f32 {
      %0 = vector.reduction <maximumf>, %x : vector<2xf32> into f32
      return %0 : f32
    }"""
    body, random = read_function(seed).body, Random(0)
    results = {str(varied(body, random)[0].yields[0].type) for _ in range(200)}
    assert "f32" in results and not any(re.fullmatch(r"i\d+", type_) for type_ in results)


def test_a_group_that_is_not_decided_names_its_seed(tmp_path):
    (tmp_path / "a.mlir").write_text("""func.func @no_dims(%x: vector<2xi32>, %y: vector<2xi32>) -> vector<2xi32> {
      %0 = vector.multi_reduction <add>, %x, %y [] : vector<2xi32> to vector<2xi32>
      return %0 : vector<2xi32>
    }""")
    run = command("hunt", "--from", tmp_path / "a.mlir", "--programs", 1, "--", "--canonicalize")
    assert re.search(r"^ +1 unsupported .* \(from @no_dims at .*a.mlir:1:1\)$", run.stdout, re.MULTILINE)


def test_a_worker_that_dies_costs_only_the_program_that_it_had(tmp_path, monkeypatch):
    def call(pool, function, arguments, seconds, call=Pool._call):
        if function.endswith(":explore") or (function.endswith(":check") and arguments[1][0][0] == 1):
            raise WorkerDiedError("its process died")
        return call(pool, function, arguments, seconds)

    def verified():
        run = command("hunt", "--from", tmp_path / "a.mlir", "--programs", 4, "-j1", "--", "--canonicalize")
        return int(re.search(r"variations: 4; verified: (\d+)", run.stdout)[1]), run

    (tmp_path / "a.mlir").write_text(right())
    all_, _ = verified()
    monkeypatch.setattr(Pool, "_call", call)
    rest, run = verified()
    assert (rest, run.exit_code) == (all_ - 1, 3)
    assert "lost to a worker that died or hung: 1\n" in run.stdout
    assert re.search(r"a program from @right \(by: .*\) is not checked: its process died", run.stderr)


def test_what_cannot_be_a_seed_is_named(tmp_path):
    (tmp_path / "a.mlir").write_text(f"garbage\n// -----\n{SAME}")
    run = command("hunt", "--from", tmp_path / "a.mlir", tmp_path / "gone.mlir", "--programs", 4, "--", "--cse")
    assert run.exit_code == 2
    assert "a.mlir:1:1: warning: this is not used as a seed: the compiler rejects it" in run.stderr
    assert "gone.mlir: error: " in run.stderr


@pytest.mark.parametrize("words", [("--from", "a.mlir", "--family", "pack"), ("--programs", "5", "--", "--cse")])
def test_an_option_of_the_other_kind_of_hunt_is_refused(words):
    assert command("hunt", *words).exit_code == 2
