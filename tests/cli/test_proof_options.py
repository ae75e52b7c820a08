"""Each option that changes a proof does so in each command that proves, and a saved finding remembers it."""

import json

import pytest

import prover
from prover.refinement.tasks import Options
from prover.workers.pool import Pool
from tests.compiling import lit_file, miscompiled, stand_in, validated
from tests.stored import command, folders, replayed, script
from tests.support import function

_ROW = "tensor<?xi8>"


def _pair(signature, start, old, new):
    return [function(signature, *start, line, "return %r") for line in (old, new)]


_SIZE = ("%c0 = arith.constant 0 : index", f"%n = tensor.dim %x, %c0 : {_ROW}")
_DOUBLE = ("%a = arith.addi %x, %x : index", "%c2 = arith.constant 2 : index")
_SUMS = ("%a = arith.addf %x, %y : f32", "%b = arith.addf %y, %z : f32")
# The flags, the same for Python, two sides that differ in one line, and the verdicts without and with the option.
CASES = {
    "nonempty": (
        ["--assume-nonempty"],
        {"assume_nonempty": True},
        _pair(f"(%x: {_ROW}) -> i1", _SIZE, *(f"%r = arith.cmpi {how}, %n, %c0 : index" for how in ("sgt", "sge"))),
        ("refuted", "proved"),
    ),
    "reassoc": (
        ["--assume-reassoc"],
        {"assume_reassoc": True},
        _pair(
            "(%x: f32, %y: f32, %z: f32) -> f32", _SUMS, *(f"%r = arith.addf {s} : f32" for s in ("%a, %z", "%x, %b"))
        ),
        ("refuted", "proved"),
    ),
    "overflow": (
        ["--index-overflow", "exact"],
        {"index_overflow": "exact"},
        _pair("(%x: index) -> index", _DOUBLE, "%r = arith.divsi %a, %c2 : index", "%r = arith.maxsi %x, %x : index"),
        ("proved", "refuted"),
    ),
}
each_option = pytest.mark.parametrize(("flags", "keywords", "sides", "verdicts"), CASES.values(), ids=CASES)


def _verdicts(run):
    return [json.loads(line)["verdict"] for line in run.stdout.splitlines()]


@each_option
def test_in_check_and_in_python(flags, keywords, sides, verdicts, tmp_path):
    files = [lit_file(tmp_path, side, name=f"{at}.mlir") for at, side in enumerate(sides)]
    log = lit_file(tmp_path, f"// -----// IR Dump After Pass (a) //----- //\n{sides[1]}\n", name="log")
    assert [prover.check(*sides, **given)[0].verdict for given in ({}, keywords)] == list(verdicts)
    assert _verdicts(command("check", "--json", *files, *flags)) == [verdicts[1]]
    assert _verdicts(command("check", "--json", files[0], log, *flags)) == [verdicts[1]]


@each_option
def test_in_a_saved_finding_and_in_replay(flags, keywords, sides, verdicts, tmp_path):
    """A finding that needs the option keeps it, and one that the option excuses is gone if `replay` is given it."""
    files = [lit_file(tmp_path, side, name=f"{at}.mlir") for at, side in enumerate(sides)]
    is_needed = verdicts[1] == "refuted"
    assert command("check", *files, *flags * is_needed, "--save", tmp_path / "saved").exit_code == 1
    (folder,) = folders(tmp_path / "saved")
    other = ["--index-overflow", "ignore"] if is_needed else flags
    assert [line["verdict"] for line in replayed(folder) + replayed(folder, *other)] == ["refuted", "unknown"]


@each_option
def test_each_is_stored(flags, keywords, sides, verdicts, tmp_path):
    files = [lit_file(tmp_path, function("(%x: i8, %y: i8) -> i8", f"return %{name}"), name=name) for name in "xy"]
    command("check", *files, *flags, "--save", tmp_path / "saved")
    (folder,) = folders(tmp_path / "saved")
    assert json.loads((folder / "finding.json").read_text())["options"] == keywords


@pytest.mark.parametrize(
    "words",
    [
        "validate FILE -- --canonicalize",
        "hunt --from FILE --programs 1 -- --canonicalize",
        "hunt --budget 1 --family pack --max-rank 1 -- --canonicalize",
        "audit identity-cast --max-rank 1",
        "opt FILE",
        prover.audit,
        prover.assert_sound,
        prover.rewrite,
    ],
)
def test_the_other_commands_hand_all_of_them_to_their_workers(words, tmp_path, monkeypatch):
    class HandedError(Exception):
        pass

    def submit(pool, function, arguments, seconds, submit=Pool.submit):
        for one in (*arguments, *(field for held in arguments for field in getattr(held, "__dict__", {}).values())):
            if isinstance(one, Options):
                raise HandedError(one.assume_nonempty, one.assume_reassoc, one.index_overflow)
        return submit(pool, function, arguments, seconds)

    monkeypatch.setattr(Pool, "submit", submit)
    file = lit_file(tmp_path, miscompiled())
    with pytest.raises(HandedError) as handed:
        if isinstance(words, str):
            name, *rest = (file if word == "FILE" else word for word in words.split())
            command(name, *(flag for flags, *_ in CASES.values() for flag in flags), *rest)
        else:
            keywords = {key: value for _, given, *_ in CASES.values() for key, value in given.items()}
            words(file if words is prover.rewrite else "identity-cast", **keywords)
    assert handed.value.args == (True, True, "exact")


@pytest.mark.parametrize("lower", ["tosa", "stablehlo"])
def test_a_named_lowering_does_not_fold_the_tensor_ops_that_it_finds(lower, tmp_path):
    status, (line,) = validated(lit_file(tmp_path, miscompiled()), "--lower", lower, "--", "--canonicalize")
    assert (status, line["verdict"]) == (1, "refuted")


def test_text_that_only_the_compiler_reads_is_lowered_too(tmp_path):
    row = "tensor<2xi32>"
    text = function(f"(%x: {row}) -> {row}", f"%r = tosa.sub %x, %x : ({row}, {row}) -> {row}", "return %r")
    compiler = stand_in(tmp_path, {"tosa.sub": "tosa.add"})
    own = script(tmp_path / "own-opt", f'sed s/own.subtract/tosa.sub/ | {compiler} "$@"')
    file = lit_file(tmp_path, text.replace("tosa.sub", "own.subtract"))
    for lower in ("func.func(tosa-to-linalg)", "tosa"):
        _, (line,) = validated(file, "--opt", own, "--lower", lower, "--", "--canonicalize")
        assert line["verdict"] == "refuted", line["reason"]
