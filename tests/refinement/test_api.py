import inspect
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import pytest

import prover
from prover.workers.pool import Pool, WorkerDiedError, WorkerTimeoutError
from tests.support import function

V = "tensor<?xf32>"
SAME = function(f"(%x: {V}, %n: index) -> {V}", "return %x")
CUT = function(f"(%x: {V}, %n: index) -> {V}", f"%r = tensor.extract_slice %x[0] [%n] [1] : {V} to {V}", "return %r")


def test_the_public_api_keeps_what_it_has_released():
    assert set(prover.__all__) >= {"Argument", "Counterexample", "Result", "Verdict", "check"}
    assert list(inspect.signature(prover.check).parameters)[:2] == ["before", "after"]
    assert set(inspect.signature(prover.check).parameters) >= {"timeout", "jobs", "assume_nonempty", "emit_smt"}
    assert set(prover.Verdict) >= {"proved", "refuted", "invalid", "error", "vacuous", "unknown", "unsupported"}
    released = {
        prover.Result: {"chunk", "function", "verdict", "reason", "location", "seconds", "counterexample"},
        prover.Counterexample: {"arguments", "needs_empty", "obligation", "result", "index"},
        prover.Argument: {"name", "type", "shape", "value", "elements", "overrides"},
    }
    for kind, names in released.items():
        assert {field.name for field in fields(kind)} >= names


def test_results_are_typed():
    (result,) = prover.check(CUT, SAME)
    assert isinstance(result, prover.Result)
    assert result.verdict is prover.Verdict.REFUTED
    assert result.counterexample == prover.Counterexample(
        arguments=(
            prover.Argument(name="%x", type=V, shape=(2,), elements=(1.0, 2.0)),
            prover.Argument(name="%n", type="index", value=1),
        ),
        needs_empty=False,
        obligation="shape",
        result=0,
    )


def test_a_side_is_text_bytes_or_a_path(tmp_path):
    path = tmp_path / "same.mlir"
    path.write_text(SAME)
    for given in (SAME, SAME.encode(), path, str(path)):
        assert [result.verdict for result in prover.check(given, SAME)] == ["proved"]
    for given in ("", "missing.mlir"):
        assert [result.verdict for result in prover.check(given, SAME)] == ["error"]


@pytest.mark.parametrize("option", [{"timeout": 0}, {"timeout": float("inf")}, {"jobs": 0}])
def test_a_wrong_option_raises(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        prover.check(SAME, SAME, **option)


def test_threads_may_check_at_once():
    with ThreadPoolExecutor(2) as threads:
        found = list(threads.map(lambda before: prover.check(before, SAME)[0].verdict, [SAME, CUT] * 3))
    assert found == ["proved", "refuted"] * 3


def test_a_chain_of_thousands_of_ops():
    negations = [f"%v{step + 1} = arith.negf %v{step} : {V}" for step in range(3000)]
    signature = f"(%v0: {V}) -> {V}"
    (result,) = prover.check(function(signature, *negations, "return %v3000"), function(signature, "return %v0"))
    assert result.verdict == "proved"


def test_a_worker_that_hangs_dies_or_raises_fails_only_its_own_task():
    pool = Pool(1)
    tasks = [("time:sleep", (600,), 0.2), ("os:abort", (), 60), ("math:sqrt", (-1,), 60), ("math:sqrt", (9,), 60)]
    hung, died, raised, fine = (pool.submit(*task) for task in tasks)
    assert fine.result() == 3
    pool.close()
    assert isinstance(hung.exception(), WorkerTimeoutError)
    assert isinstance(died.exception(), WorkerDiedError)
    assert "ValueError" in str(raised.exception())
