import itertools
import math
import runpy
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import prover
from prover.folders.match.rerun import rerun_folder
from tests.folding import CATALOG, audit_here, first_failure, small
from tests.support import function

AUDITED = [name for name, rule in CATALOG.items() if not rule._is_proof_guarded]
NEEDS_EMPTY = {
    "bubble-expand-through-collapse",
    "expand-of-collapse-mlir-22",
    "slice-of-slice-strided",
    "broadcast-through-elementwise-any-body",
}


# The least rank at which an entry shows its verdict, where that is not the one that `small` gives it.
RANKS = (
    dict.fromkeys(("fuse-elementwise", "fuse-transpose-or-broadcast"), 1)
    | dict.fromkeys(("drop-unit-dims", "broadcast-through-elementwise", "broadcast-through-elementwise-any-body"), 1)
    | dict.fromkeys(("orthogonal-pads", "orthogonal-pads-fixed", "insert-after-insert", "slice-of-slice-strided"), 1)
    | dict.fromkeys(("pack-of-unpack", "pack-of-fill", "expand-through-concat"), 2)
    | {"fuse-elementwise-ops-fixed": 0}
)
# These take too long at the bounds that they need. benchmarks/auditing.py has them, and counterexamples/ the unsound.
SLOW = {
    "reduction-innermost",
    "erase-identity",
    "dedup-inputs",
    "fuse-collapses-into-matmul",
    "fuse-elementwise-ops",
    "gather-fusion",
}
# These take some seconds each.
LONG = {
    "bubble-expand-through-collapse",
    "cast-through-elementwise",
    "collapse-into-rank-reducing-slice",
    "compose-expand-of-collapse",
    "compose-expand-of-collapse-unguarded",
    "compose-to-rank-0-unguarded",
    "detach-elementwise",
    "expand-of-collapse-mlir-22",
    "fuse-by-collapsing",
    "fuse-by-expansion-unchecked",
    "fuse-collapse-by-expansion",
    "fuse-expand-by-expansion",
    "fuse-transpose-or-broadcast",
    "insert-pad-into-fill",
    "insert-pad-into-fill-fixed",
    "orthogonal-pads",
    "orthogonal-pads-fixed",
    "reshape-of-constant",
    "shape-cast-of-shape-cast",
    "shape-cast-of-transpose",
    "slice-of-slice",
    "slice-through-generic",
    "slice-through-generic-fixed",
    "unit-dim-slice",
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name in LONG)) for name in AUDITED if name not in SLOW]
)
def test_each_entry_gets_its_expected_verdict(name):
    rule = small(CATALOG[name])
    result = audit_here(replace(rule, _max_rank=RANKS.get(name, rule._max_rank)))
    assert result.verdict == result.expected, result.reason
    if result.verdict == "refuted" and name != "insert-pad-into-fill":
        assert result.to_json()["counterexample"]["needs_empty"] is (name in NEEDS_EMPTY)


VERIFIES = ("require(new.verifies)", "pass")
# benchmarks/guards.py weakens every folder of the catalog.
WEAKENED = {
    "identity-cast": [("require(op.type == x.type)", "pass")],
    "chained-casts": [("require(x.shape.is_compatible(op.shape))", "pass")],
    "collapse-of-cast": [VERIFIES],
    "reshape-of-constant": [("require(op.shape.is_static)", "pass")],
    "dim-of-static-size": [("require(x.shape[op.position].is_static)", "pass")],
    "involution": [("op.maps[0] == op.maps[1]", "op.maps[0]"), ("require(x.shape.is_compatible(second.shape))", "0")],
    "cast-through-elementwise": [VERIFIES, ("dim.is_static | was.is_dynamic", "True")],
    "broadcast-through-elementwise": [("require(op.body.is_speculatable)", "pass"), ("~op.body.uses_index & ", "")],
    "refine-generic-operands": [VERIFIES],
    "fuse-elementwise": [(" & ~producer.body.reads_output", ""), ("== set(range(op.loop_count))", "or True")],
    "fuse-collapse-by-expansion": [VERIFIES],
    "fuse-expand-by-expansion": [VERIFIES],
    "fuse-by-collapsing": [("require(run[0] in op.maps[-1] or", "require(True or")],
    "drop-unit-dims": [("[map_.index(loop)] == 1", "[map_.index(loop)].is_compatible(1)")],
    "identity-reshape": [("require(op.type == x.type)", "pass")],
    "collapse-of-expand": [("expand.groups == collapse.groups", "collapse.type == x.type")],
    "expand-of-collapse": [
        ("require(expand.type == x.type)", "pass"),
        ("require(expand.groups == collapse.groups)", "pass"),
        ("is_determined(x.shape[group])", "x.shape[group].dynamic_count <= 1"),
    ],
    "compose-collapse-of-expand": [("sum(map(len, nested)) == len(fine) > 0", "fine")],
    "compose-expand-of-collapse": [("expand, is_determined)", "expand, lambda group: group.dynamic_count <= 1)")],
    "unit-dim-slice": [("(x.shape[dim] == 1) & ", "")],
    "collapse-into-rank-reducing-slice": [("expanded[dim] == 1 for", "True for")],
    "collapse-into-insert-slice": [VERIFIES],
    "expand-into-insert-slice": [("require(new.verifies)", "pass"), ("_folded_units(expand.shape", "(expand.shape")],
    "shape-cast-of-transpose": [("require(_keeps_order(source))", "pass")],
    "shape-cast-of-broadcast-fixed": [("for dim in range(x.rank)", "for dim in range(x.rank - 1)")],
    "transpose-of-broadcast": [("(size == 1) | ", "(size == 2) | ")],
    "slice-of-slice": [("require(stride == 1 for stride in first.strides)", "pass"), VERIFIES],
}
# Here each change alone is harmless.
TOGETHER = {"expand-into-insert-slice"}


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        pytest.param(name, edits, marks=[pytest.mark.long] * (name in LONG))
        for name, all_edits in WEAKENED.items()
        for edits in ([all_edits] if name in TOGETHER else [[edit] for edit in all_edits])
    ],
)
def test_a_weaker_guard_fails_the_audit(name, edits, tmp_path):
    source = Path(CATALOG[name]._function.__globals__["__file__"]).read_text()
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    (tmp_path / "weak.py").write_text(source.replace("from .", "from prover_encodings."))
    weakened = small(runpy.run_path(str(tmp_path / "weak.py"))[name.replace("-", "_")])
    if name in ("fuse-collapse-by-expansion", "fuse-expand-by-expansion"):
        weakened = replace(weakened, _max_inputs=2)
    assert first_failure(weakened) in ("refuted", "invalid", "crashed")


def _type(shape):
    return "tensor<" + "".join("?x" if size is None else f"{size}x" for size in shape) + "f32>"


def _round_trips():
    """Collapses and expands between equal end types."""
    groupings = {2: [[[0, 1]]], 3: [[[0, 1, 2]], [[0], [1, 2]], [[0, 1], [2]]]}
    for rank, options in groupings.items():
        for shape in itertools.product((None, 0, 1, 2), repeat=rank):
            for down, up in itertools.product(options, repeat=2):
                middles = [
                    [None if None in (dims := [shape[d] for d in group]) else math.prod(dims) for group in groups]
                    for groups in (down, up)
                ]
                if middles[0] == middles[1]:
                    ends, middle = _type(shape), _type(middles[0])
                    sizes = ", ".join(f"%s{at}" if size is None else str(size) for at, size in enumerate(shape))
                    yield function(
                        f"(%x: {ends}, %s0: index, %s1: index, %s2: index) -> {ends}",
                        f"%c = tensor.collapse_shape %x {down} : {ends} into {middle}",
                        f"%e = tensor.expand_shape %c {up} output_shape [{sizes}] : {middle} into {ends}",
                        "return %e",
                    )


def test_the_model_of_mlir_22_fires_where_mlir_22_does(llvm_tool):
    programs = list(_round_trips())
    command = [llvm_tool("mlir-opt", 22), "--split-input-file", "--test-single-fold"]
    output = subprocess.run(command, input="\n// -----\n".join(programs), capture_output=True, text=True, check=True)
    theirs = ["return %arg0" in chunk for chunk in output.stdout.split("// -----")]
    ours = [rerun_folder(CATALOG["expand-of-collapse-mlir-22"], program) is not None for program in programs]
    assert ours == theirs
    assert len(programs) > 200 and 0 < sum(ours) < len(ours)


def _slices_of_slices():
    for extent, offset, stride, inner in itertools.product(
        ("?", "32"), ("%i", "1"), ("%i", "1", "3"), ("%i", "1", "2")
    ):
        yield function(
            f"(%x: tensor<{extent}xf32>, %i: index, %n: index) -> tensor<?xf32>",
            f"%a = tensor.extract_slice %x[{offset}] [5] [{stride}] : tensor<{extent}xf32> to tensor<5xf32>",
            f"%b = tensor.extract_slice %a[2] [%n] [{inner}] : tensor<5xf32> to tensor<?xf32>",
            "return %b",
        )


def test_the_model_of_upstreams_slice_of_slice_does_what_mlir_22_does(llvm_tool):
    programs = list(_slices_of_slices())
    flag = "--test-tensor-transform-patterns=test-fold-consecutive-insert-extract-slice"
    command = [llvm_tool("mlir-opt", 22), "--split-input-file", flag]
    output = subprocess.run(command, input="\n// -----\n".join(programs), capture_output=True, text=True, check=True)
    ours = [rerun_folder(CATALOG["slice-of-slice-strided"], program) for program in programs]
    assert [chunk.count("tensor.extract_slice") for chunk in output.stdout.split("// -----")] == [1] * len(programs)
    assert {result.verdict for result in prover.check("// -----\n".join(ours), output.stdout, jobs=1)} == {"proved"}
