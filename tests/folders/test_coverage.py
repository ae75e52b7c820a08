"""What an audit covers, what it says about that, and the folders that once passed for want of it."""

import json
import re

import pytest

import prover
from prover.folders.audit import deepening
from prover.folders.audit.reports import Scope
from prover.folders.audit.tasks import plan
from prover.folders.bounds import Bounds
from prover.folders.dsl.patterns import RuleError
from prover.folders.loading import ship
from tests.folding import audited, rule_file, rule_from
from tests.stored import command


def test_a_fault_from_rank_3_is_found_at_the_defaults(tmp_path):
    source = """
        @folder("a = linalg.transpose(x); b = linalg.transpose(a)")
        def backwards(x, a, b):
            new = linalg.transpose(x, b.output, [b.permutation[dim] for dim in a.permutation])
            require(new.verifies)
            return new
        """
    result = audited(tmp_path, source)
    assert (result.verdict, result.covered) == ("refuted", (Bounds(2, 2),))
    assert audited(tmp_path, source, max_rank=2).verdict == "proved"


def test_a_fault_from_3_inputs_is_found_at_the_defaults(tmp_path):
    source = """
        @folder("op = concat(...)", max_rank=1)
        def first_two(op):
            return tensor.concat(0, op.sources[:2], type=op.type)
        """
    assert audited(tmp_path, source).verdict == "refuted"


def test_a_step_past_the_budget_is_sampled_and_not_claimed(tmp_path, monkeypatch):
    monkeypatch.setattr(deepening, "_BUDGET", 0)
    monkeypatch.setattr(deepening, "_WORK_PER_SAMPLE", 1)
    result = audited(
        tmp_path, '@folder("op = pad(x)")\ndef f(x, op):\n    return op.clone(type=op.type) if x.rank < 2 else None'
    )
    assert (result.verdict, result.max_rank) == ("proved", 1)
    assert result.reason.endswith("up to rank 1")
    assert [sample.bounds.rank for sample in result.sampled] == [2, 3]


def test_an_undecided_instance_past_rank_2_limits_what_is_covered(tmp_path):
    source = """
        @folder("op = pad(x)")
        def f(x, op):
            require(x.rank < 3 or hash(x.type))
            return op.clone(type=op.type) if x.rank == 0 else None
        """
    result = audited(tmp_path, source)
    assert (result.verdict, result.max_rank) == ("proved", 2)
    assert "hashing" in result.sampled[0].undecided


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("op = cast(cast(x))", 3),
        # The reassociations of ranks 0, 1 and 2 number 1, 2 and 3.
        ("op = collapse_shape(x)", 6),
        # Each dim is kept or dropped.
        ("op = extract_slice(x)", 1 + 2 + 4),
        # The pairs of projections that bound all of 0, 1 and 2 loops.
        ("op = generic(x)", 1 + 3 + 18),
        ("op = linalg.transpose(x)", 1 + 2),
    ],
)
def test_every_structure_up_to_rank_2_is_planned(pattern, count, tmp_path):
    rule = rule_from(tmp_path, f'@folder("{pattern}")\ndef f(x):\n    return x')
    assert len(plan(ship(rule), Scope(Bounds(2, 2))).prefixes) == count


@pytest.mark.parametrize(
    "test", ["isinstance(x, Constant)", 'str(x.element) == "i1"', 'x.element == "i1"', "op.offsets == [0]"]
)
def test_no_test_is_silently_false(test, tmp_path):
    source = f'@folder("op = insert_slice(x, d)", max_rank=1)\ndef f(x, d, op):\n    return d if {test} else None'
    assert audited(tmp_path, source).verdict == "refuted"


def test_groups_equal_a_list_of_lists(tmp_path):
    source = """
        @folder("c = collapse_shape(x); e = expand_shape(c)", max_rank=2)
        def f(x, c, e):
            require(x.type == e.type and c.groups == [[0, 1]])
            return x
        """
    assert audited(tmp_path, source).verdict == "refuted"


def test_text_of_a_symbol_is_refused(tmp_path):
    source = '@folder("op = cast(x)", max_rank=1)\ndef f(x, op):\n    return x if "?" in f"{x.shape}" else None'
    assert "making text of a Shape" in audited(tmp_path, source).reason


def test_a_line_that_no_instance_reaches_is_named(tmp_path):
    source = """
        @folder("op = cast(x)", max_rank=1)
        def f(x, op):
            if x is op:
                return empty([], x.element)
            require(x.type == op.type)
            return x
        """
    run = command("audit", "-j1", rule_file(tmp_path, source))
    assert re.findall(r"no instance reached .*mine.py:(.*)", run.stdout) == ["5: return empty([], x.element)"]


@pytest.mark.parametrize(
    "helper",
    [
        "import functools\n@functools.cache\ndef units(n):\n    return (*units(n - 1), (n - 1,)) if n else ()",
        "from threading import Lock\nL = Lock()\ndef units(n):\n    with L:\n        return [[d] for d in range(n)]",
    ],
)
def test_a_rule_file_may_use_what_does_not_pickle(helper, tmp_path):
    source = '@folder("op = collapse_shape(x)")\ndef f(x, op):\n    return x if op.groups == units(x.rank) else None'
    assert prover.audit(rule_from(tmp_path, f"{helper}\n{source}"), max_rank=1, jobs=1).verdict == "proved"


def test_the_worst_failure_comes_first(tmp_path):
    source = """
        @folder("op = cast(x)", max_rank=1)
        def f(x, op):
            require(x.rank == 1)
            return x if x.type != op.type else empty(x.dims(), x.element)
        """
    result = audited(tmp_path, source)
    assert [result.verdict, *(failure.verdict for failure in result.failures)] == ["refuted", "refuted", "invalid"]


@pytest.mark.parametrize(
    ("result", "flag", "kinds"),
    [
        ("x if x.type == op.type else None", "--canonicalize", []),
        ("x if x.type == op.type else None", "--cse", ["only the folder rewrites it"]),
        ("x if x.type == op.type and x.rank else None", "--canonicalize", ["only the compiler rewrites it"]),
        (
            "empty(x.dims(), x.element) if x.type == op.type else None",
            "--canonicalize",
            ["they rewrite it in different ways"],
        ),
    ],
)
def test_a_folder_is_held_against_the_compiler(result, flag, kinds, tmp_path, llvm_tool):
    source = f'@folder("op = cast(x)", max_rank=1)\ndef f(x, op):\n    return {result}'
    words = ["--json", "--no-repair", "-j1", "--opt", llvm_tool("mlir-opt", 22), "--", flag]
    run = command("audit", rule_file(tmp_path, source), *words)
    found = json.loads(run.stdout)["compiler"]
    assert [difference["kind"] for difference in found["differences"]] == kinds
    assert (run.exit_code, found["programs"] > 3) == (int(bool(kinds)), True)


def test_no_bounds_are_claimed_at_which_an_instance_is_undecided(tmp_path):
    source = """
        @folder("op = pad(x)")
        def f(x, op):
            require(x.rank < 2 or hash(x.type))
            return op.clone(type=op.type) if x.rank == 0 else None
        """
    result = audited(tmp_path, source)
    assert (result.verdict, result.covered) == ("unknown", (Bounds(1, 2),))
    assert audited(tmp_path, source, max_rank=2).covered == ()


def test_simple_generics_are_covered_where_all_would_be_too_many(tmp_path, monkeypatch):
    monkeypatch.setattr(deepening, "_BUDGET", 900)
    monkeypatch.setattr(deepening, "_WORK_PER_SAMPLE", 1)
    source = """
        @folder("op = linalg.generic(...)", max_inputs=1)
        def f(op):
            return op.clone() if op.loop_count == 0 else None
        """
    assert audited(tmp_path, source).reason.endswith("and rank 2 with 1 input on simple generics")


def test_a_clone_has_the_iterator_types_that_its_original_turns_out_to_have(tmp_path):
    source = """
        @folder("op = linalg.generic(x)", max_rank=1, max_inputs=1)
        def f(x, op):
            new = op.clone()
            is_needlessly_marked = op.rank == 1 and op.maps[1] == [0] and not new.is_parallel
            return op.output if is_needlessly_marked else None
        """
    assert audited(tmp_path, source).verdict == "refuted"


@pytest.mark.parametrize(
    ("pattern", "guard"),
    [("vector.extract_strided_slice(x)", "len(op.offsets) == 0"), ("vector.interleave(x, y)", "x.rank == 0")],
)
def test_the_smallest_structures_of_vector_ops_are_reached(pattern, guard, tmp_path):
    source = f'@folder("op = {pattern}", max_rank=1)\ndef f(x, op):\n    return 1 / 0 if {guard} else None'
    assert audited(tmp_path, source).verdict == "crashed"


@pytest.mark.parametrize(("op", "message"), [("memref.store", "has none"), ("scf.for", "control flow")])
def test_an_op_that_no_folder_can_replace_is_refused(op, message, tmp_path):
    with pytest.raises(RuleError, match=message):
        rule_from(tmp_path, f'@folder("op = {op}()")\ndef f(op):\n    return None')


def test_a_memref_cast_to_another_rank_is_invalid(tmp_path):
    pattern = "expand = memref.expand_shape(x); op = memref.collapse_shape(expand)"
    source = f'@folder("{pattern}", max_rank=1)\ndef f(x, op):\n    return Dialect("memref").cast(x, type=op.type)'
    assert audited(tmp_path, f"from prover.rules import Dialect\n{source}").verdict == "invalid"
