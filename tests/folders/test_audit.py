import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import prover
from prover.folders.audit import tasks
from prover.folders.audit.reports import Scope
from prover.folders.bounds import Bounds
from prover.folders.loading import load_file, ship
from prover.folders.match.rerun import rerun_lemma
from prover.refinement.tasks import Options
from prover.rules import RuleError
from tests.folding import CATALOG, rule_file, rule_from
from tests.stored import command

ROUND_TRIP = '"collapse = collapse_shape(x); expand = expand_shape(collapse)"'


def audited(tmp_path, source, **options):
    return prover.audit(rule_from(tmp_path, source), jobs=1, **options)


def test_a_fault_at_one_static_size_is_found(tmp_path):
    result = audited(
        tmp_path,
        """
        @folder("op = dim(x)", max_rank=2)
        def size(x, op):
            size = x.shape[op.position]
            require(size.is_static)
            return size.size + (size == 7919)
        """,
    )
    assert result.verdict == "refuted"
    assert "tensor<7919xf32>" in result.failures[0].before


def test_a_fault_past_a_dynamic_size_is_found(tmp_path):
    result = audited(
        tmp_path,
        """
        @folder("op = dim(x)", max_rank=2)
        def size(x, op):
            require(x.shape[op.position].is_dynamic)
            return x.dim(op.position) % 1001
        """,
    )
    assert result.verdict == "refuted"
    assert result.failures[0].counterexample.arguments[0].shape == (1001,)


@pytest.mark.parametrize(
    "guard", ["x.shape[0] not in {7919}", "len({x.shape[0], op.shape[0]}) == 1", "int(x.shape.dynamic_count) == 0"]
)
def test_a_guard_cannot_slip_past_a_fork(guard, tmp_path):
    source = (
        f'@folder("op = cast(x)")\ndef f(x, op):\n    require(x.rank == 1 and {guard})\n    return x.cast(op.shape)'
    )
    result = audited(tmp_path, source)
    assert result.verdict == "unknown"
    assert "mine.py:4" in result.reason


def test_a_guard_cannot_swallow_the_end_of_its_run(tmp_path):
    result = audited(
        tmp_path,
        """
        @folder("op = cast(x)", max_rank=1)
        def f(x, op):
            try:
                hash(x.type)
            except BaseException:
                pass
            return x.cast(op.shape)
        """,
    )
    assert result.verdict == "unknown"


def test_a_folder_that_differs_on_a_real_program_is_not_proved(tmp_path):
    result = audited(
        tmp_path,
        """
        @folder("op = cast(x)", max_rank=1)
        def f(x, op):
            return x.cast(op.shape) if x._origin is None else None
        """,
    )
    assert result.verdict == "unknown"
    assert "one thing on symbols" in result.reason


def test_a_matched_op_cannot_be_changed_in_place(tmp_path):
    source = '@folder("op = generic(x)", max_rank=1)\ndef f(x, op):\n    op.maps = op.maps[::-1]\n    return x'
    assert "cannot be changed in place" in audited(tmp_path, source).reason


@pytest.mark.parametrize(
    ("guard", "verdict"),
    [
        ("op.sizes[0] == x.dim(0)", "proved"),
        ("op.sizes[0] == op.strides[0]", "refuted"),
        ("op.sizes[0].is_dynamic and op.sizes[0].folded() == 5", "refuted"),
        ("isinstance(op.sizes[0], DimOf)", "unknown"),
    ],
)
def test_questions_about_ssa_values_fork(guard, verdict, tmp_path):
    result = audited(
        tmp_path,
        f"""
        @folder("op = extract_slice(x)", max_rank=1)
        def whole(x, op):
            require(op.rank == 1 and op.type == x.type and op.offsets[0] == 0 and {guard})
            require(op.strides[0] == 1 or op.sizes[0] != x.dim(0))
            return x
        """,
    )
    assert result.verdict == verdict, result.reason


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("op.body(inputs, output, index)", "proved"),
        ("op.body(inputs[::-1], output, index)", "refuted"),
        ("op.body(inputs, inputs[0], index)", "refuted"),
        ("op.body(inputs, output, [at + 1 for at in index])", "refuted"),
        ("op.body(inputs, output)", "crashed"),
    ],
)
def test_an_opaque_body_may_use_all_that_it_is_given(body, verdict, tmp_path):
    result = audited(
        tmp_path,
        f"""
        @folder("op = elementwise(a, b)", max_rank=1)
        def again(a, b, op):
            require((a.element == b.element) & (a.element == op.element) & (a.rank == b.rank))
            return generic([a, b], op.output, op.maps, lambda inputs, output, index: {body})
        """,
    )
    assert result.verdict == verdict, result.reason


@pytest.mark.parametrize(
    "guard", ["x.rank > 9", "x.rank == 1 and (x.shape[0] == 2) & op.shape[0].is_static & (op.shape[0] != 2)"]
)
def test_a_guard_that_never_passes_is_vacuous(guard, tmp_path):
    source = f'@folder("op = cast(x)")\ndef f(x, op):\n    require({guard})\n    return x'
    assert audited(tmp_path, source).verdict == "vacuous"


def test_a_guard_that_passes_only_undefined_programs_is_vacuous(tmp_path):
    result = audited(
        tmp_path,
        """
        @folder("op = cast(cast(x))", max_rank=1)
        def f(x, op):
            require(op.shape.is_static & ~x.shape.is_compatible(op.shape))
            return empty([dim.size for dim in op.shape], op.element)
        """,
    )
    assert (result.verdict, dict(result.funnel)) == ("vacuous", {"vacuous": 1})


def test_a_crash_names_the_line_and_the_instance(tmp_path):
    result = audited(tmp_path, '@folder("op = cast(x)")\ndef f(x, op):\n    x.shape[0]\n    return x.cast(op.shape)')
    assert result.verdict == "crashed"
    assert re.search(r"mine\.py:4: IndexError", result.reason)
    assert "tensor<f32>" in result.failures[0].before


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        ("while x.rank < 9: x = op", "100,000 lines"),
        ("sum(bool(x.shape[0] != n) for n in range(10**9 * x.rank))", "200 questions"),
        ("import time; time.sleep(1000)", "time limit"),
    ],
)
def test_a_guard_without_end_is_unknown(body, limit, tmp_path):
    source = f'@folder("op = cast(x)", max_rank=1)\ndef f(x, op):\n    {body}\n    return x.cast(op.shape)'
    result = audited(tmp_path, source, timeout=1 if limit == "time limit" else 30)
    assert result.verdict == "unknown"
    assert limit in result.reason


def test_a_guard_that_forks_without_bound_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_INSTANCES", 20)
    source = '@folder("op = cast(x)")\ndef f(x, op):\n    [bool(dim == 1) for dim in (*x.shape, *op.shape)]'
    shipped = ship(rule_from(tmp_path, source))
    scope = Scope(Bounds(4, 2))
    tally = tasks.audit_structures(shipped, scope, tasks.plan(shipped, scope).prefixes, Options())
    assert tally.is_stopped
    assert "more than 20 instances" in tally.smallest["unknown"].reason


def test_missed_folds_are_sound_and_the_result_does_not_depend_on_jobs():
    one, two = (prover.audit("collapse-of-expand", max_rank=3, jobs=jobs) for jobs in (1, 2))
    assert replace(one, seconds=0) == replace(two, seconds=0)
    assert one.missed > 0
    assert prover.check(one.smallest_missed.before, one.smallest_missed.after)[0].verdict == "proved"


@pytest.mark.long
def test_a_repair_is_sound_and_keeps_the_folds_of_the_right_folder(tmp_path):
    guard = prover.audit("expand-of-collapse-same-type", max_rank=3, repair=True).repair
    # It crashes wherever the catalog's folder fires and the repaired one does not.
    source = [
        "from prover_encodings.grouping import is_determined",
        f"@folder({ROUND_TRIP})",
        "def repaired(x, collapse, expand):",
        "    require(expand.type == x.type)",
        "    if expand.groups == collapse.groups and every(is_determined(x.shape[g]) for g in expand.groups):",
        *(f"        assert {line.removeprefix('require')}" for line in guard.splitlines()),
        *(f"    {line}" for line in guard.splitlines()),
        "    return x",
    ]
    prover.assert_sound(rule_from(tmp_path, "\n".join(source)), max_rank=3)


def test_assert_sound_shows_the_counterexample():
    with pytest.raises(AssertionError, match=r"(?s)refuted.*tensor\.expand_shape"):
        prover.assert_sound("expand-of-collapse-same-type", max_rank=2)


def test_a_refuted_lemma_replays_from_its_picks():
    lemma = CATALOG["compatible-with-first-suffices"]
    picks = json.loads(json.dumps(prover.audit(lemma, max_rank=1).failures[0].picks))
    assert picks[0] == {"shape": [None]}
    assert rerun_lemma(lemma, picks) is False
    assert rerun_lemma(lemma, [picks[0], picks[1], picks[1]]) is True
    assert rerun_lemma(lemma, picks[::-1]) is None


def test_a_helper_module_is_sent_as_it_is_now(tmp_path):
    (tmp_path / "beside_the_rules.py").write_text("def result(x, op):\n    return x.cast(op.shape)\n")
    source = (
        'import beside_the_rules\n@folder("op = cast(x)")\ndef f(x, op):\n    return beside_the_rules.result(x, op)'
    )
    rule = rule_from(tmp_path, source)
    assert prover.audit(rule, max_rank=1, jobs=1).verdict == "proved"
    rule._function.__globals__["beside_the_rules"].result = lambda x, op: x
    assert prover.audit(rule, max_rank=1, jobs=1).verdict == "invalid"


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("def f(:", 2, "does not import"),
        ("x = 1\nimport no_such_module", 3, "ModuleNotFoundError"),
        ("x = 1", 1, "no folder"),
        ('@folder("op = cast(x)")\ndef f(y):\n    return y', 2, "`y` is unbound"),
        ('@folder("op = cast(x)")\ndef f(op):\n    return x', 4, "`x` is unbound"),
        ('@folder("op = resize(x)")\ndef f(x):\n    return x', 2, "the ops are"),
        ("@folder\ndef f(x):\n    return x", 2, "needs a pattern"),
    ],
)
def test_a_bad_rule_file_is_an_error_at_its_line(source, line, message, tmp_path):
    run = command("audit", rule_file(tmp_path, source))
    assert run.exit_code == 2
    assert f"mine.py:{line}: " in run.stderr
    assert message in run.stderr


def test_a_rule_file_may_be_saved_on_windows(tmp_path):
    path = rule_file(tmp_path, '# é\nprint("hi")\n@folder("op = cast(x)")\ndef f(x, op):\n    return x.cast(op.shape)')
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    run = command("audit", "--json", "--max-rank", "1", path)
    assert (run.exit_code, json.loads(run.stdout)["verdict"]) == (0, "proved")


def test_a_wrong_name_gets_a_suggestion():
    with pytest.raises(RuleError, match="did you mean `collapse-of-expand`"):
        prover.audit("collapse-of-expnad")


def test_named_entries_exit_by_their_verdicts_and_the_catalog_by_its_expectations(monkeypatch):
    few = ("identity-cast", "expand-of-collapse-same-type", "round-trip-by-proof")
    monkeypatch.setattr("prover.cli.audit.catalog", lambda: {name: CATALOG[name] for name in few})
    named = command("audit", "--json", "--no-repair", "--max-rank", "2", "expand-of-collapse-mlir-22")
    line = json.loads(named.stdout)
    assert named.exit_code == 1
    assert (line["expected"], line["max_rank"], line["counterexample"]["needs_empty"]) == ("refuted", 2, True)
    # At rank 0 most wrong folders are right.
    whole = command("audit", "--max-rank", "0")
    assert whole.exit_code == 1
    assert "not as expected" in whole.stdout
    assert "by-proof" not in whole.stdout


def test_the_list_says_what_each_entry_fixes():
    entries = {
        entry["name"]: entry for entry in map(json.loads, command("audit", "--list", "--json").stdout.splitlines())
    }
    assert entries.keys() == CATALOG.keys()
    assert all(entry["summary"] for entry in entries.values())
    assert "projected permutations" in entries["fuse-elementwise"]["fixes"]
    assert entries["round-trip-by-proof"]["kind"] == "proof-guarded folder"


def test_the_tutorial_is_refuted_and_then_repaired(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "folders.md").read_text()
    wrong, test, *_, lemma = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    shown = re.search(r"```console\n\$ mlir-prover (.*?)\n(.*?)```", page, re.DOTALL)
    path = tmp_path / "round_trip.py"
    path.write_text(wrong)
    run = command(*shown[1].replace("examples/round_trip.py", str(path)).split())
    assert run.exit_code == 1
    assert re.fullmatch(re.escape(shown[2]).replace(re.escape("..."), ".*"), run.stdout, re.DOTALL), run.stdout
    repair = "".join(f"    {line.strip()}\n" for line in run.stdout.splitlines() if "require(" in line)
    path.write_text(wrong.replace("    require(", f"{repair}    require(", 1).replace("require", "every, require", 1))
    scope = {name.replace("-", "_"): rule for name, rule in load_file(path).items()}
    exec(test.replace("from round_trip import round_trip\n", ""), scope)
    scope["test_round_trip"]()
    path.write_text(lemma)
    assert command("audit", path).exit_code == 0


def test_a_proof_names_the_assumption_that_it_needs():
    run = command("audit", "--json", "--assume-nonempty", "--max-rank", "2", "expand-of-collapse-mlir-22")
    line = json.loads(run.stdout)
    assert (run.exit_code, line["verdict"], line["assumes"]) == (0, "proved", ["nonempty"])
    assert "no tensor is empty" in line["reason"]
    assert prover.audit("identity-cast", max_rank=1, jobs=1).assumes == ()
