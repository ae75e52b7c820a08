"""What scripts and shells expect of any command."""

import json
import os
import subprocess
import sys

import pytest

from prover.ir.files import write_output
from prover.workers.pool import Pool
from tests.compiling import lit_file, right
from tests.stored import ROOT, command, edit_record, folders, record_of, replayed, script
from tests.support import function

COMMAND = [sys.executable, "-m", "prover"]
EXAMPLE = ROOT / "examples" / "collapse_of_expand.mlir"


@pytest.mark.parametrize("arguments", [["check", EXAMPLE], ["--help"]])
def test_a_closed_pipe_is_no_refutation(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([*COMMAND, *arguments], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        run = subprocess.run([*COMMAND, "check", EXAMPLE], stdout=full, stderr=subprocess.PIPE, text=True)
        assert (run.returncode, run.stderr) == (2, "Error: [Errno 28] No space left on device\n")
        assert subprocess.run([*COMMAND, "check"], stderr=full).returncode == 2


@pytest.mark.parametrize("module", ["click", "prover.cli.options"])
def test_ctrl_c_while_the_command_loads(module):
    code = f"""
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, of: event == "import" and of[0] == {module!r} and signal.raise_signal(signal.SIGINT))
runpy.run_module("prover", run_name="__main__")
"""
    run = subprocess.run([sys.executable, "-c", code, "check", EXAMPLE], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"")


def test_a_loop_of_links_is_an_error(tmp_path):
    (loop := tmp_path / "loop").symlink_to(loop)
    file = lit_file(tmp_path, right())
    for run in (command("opt", file, "-o", loop), command("validate", file, "--baseline", loop, "--", "--cse")):
        assert (run.exit_code, "Too many levels of symbolic links" in run.stderr) == (2, True)


def test_an_open_stream_is_appended_to(tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([*COMMAND, "opt", lit_file(tmp_path, right()), "-o", "/dev/stdout"], stdout=stream, check=True)
        write_output(f"/dev/fd/{stream.fileno()}", "later")
    first, *middle, last = log.read_text().splitlines()
    assert (first, "@right" in "".join(middle), last) == ("earlier", True, "later")


def test_the_name_of_a_folder_makes_no_file(tmp_path):
    assert command("opt", lit_file(tmp_path, right()), "-o", f"{tmp_path}/new/").exit_code == 2
    assert not (tmp_path / "new").exists()


def test_check_works_once_the_main_thread_has_ended():
    code = f"""
import threading
def later():
    threading.main_thread().join()
    import prover
    print(prover.check({str(EXAMPLE)!r})[0].verdict)
threading.Thread(target=later).start()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "proved\n"


def test_a_workers_stack_fits_windows_and_holds_the_deepest_recursion():
    pool = Pool(1)
    assert pool.submit("threading:stack_size", (), 60).result() < 256 << 20
    endless = "import functools\n@functools.cache\ndef f(n): return sum(map(f, [n + 1]))\nf(0)"
    assert "RecursionError" in str(pool.submit("builtins:exec", (endless, {}), 60).exception())
    pool.close()


def test_a_worker_that_is_killed_while_it_reads_is_an_error(tmp_path, monkeypatch):
    def submit(pool, name, arguments, seconds, submit=Pool.submit):
        is_hit = name.endswith(":prepare") or (name.endswith(":read_pairs") and arguments[2])
        return submit(pool, *(("signal:raise_signal", (9,)) if is_hit else (name, arguments)), seconds)

    monkeypatch.setattr(Pool, "submit", submit)
    file = lit_file(tmp_path, right())
    assert [command("check", file, file).exit_code, command("validate", file, "--", "--cse").exit_code] == [2, 2]


@pytest.mark.parametrize("is_users", [False, True])
def test_make_does_not_reuse_a_venv_that_it_failed_to_fill(tmp_path, is_users):
    venv = tmp_path / "venv"
    if is_users:
        venv.mkdir()
    for name in ("first", "second"):
        python = script(tmp_path / name, f'mkdir -p "$3" && touch "$3/{name}"')
        make = ["make", "-C", ROOT, f"VENV={venv}", f"PYTHON={python}", f"{venv}/.installed"]
        assert subprocess.run(make, capture_output=True).returncode == 2
    assert ((venv / "first").exists(), (venv / "second").exists()) == (is_users, True)


@pytest.mark.parametrize("name", ["check", "audit", "opt", "validate", "hunt", "replay"])
def test_every_command_takes_the_options_of_a_proof(name):
    assert {"--assume-nonempty", "--assume-reassoc", "--index-overflow"} <= set(command(name, "-h").stdout.split())


def test_validate_tells_what_a_proof_assumes(tmp_path):
    file = lit_file(tmp_path, right().replace("i32", "tensor<?xi32>").replace("subi", "andi"))
    arguments = [file, "--assume-nonempty", "--", "--canonicalize"]
    assert json.loads(command("validate", "--json", *arguments).stdout)["assumes"] == ["nonempty"]
    assert "assuming that no tensor is empty" in command("validate", *arguments).stdout


def test_a_finding_remembers_its_options(tmp_path):
    signature, one = "(%a: index) -> i1", "%one = arith.constant 1 : index"
    grows = function(
        signature, one, "%b = arith.addi %a, %one : index", "%r = arith.cmpi sgt, %b, %a : index", "return %r"
    )
    files = [
        lit_file(tmp_path, grows, name="a"),
        lit_file(tmp_path, function(signature, "%r = arith.constant true", "return %r"), name="b"),
    ]
    assert command("check", *files, "--index-overflow", "exact", "--save", tmp_path / "saved").exit_code == 1
    (folder,) = folders(tmp_path / "saved")
    assert record_of(folder)["options"] == {"index_overflow": "exact"}
    assert [line["verdict"] for line in replayed(folder)] == ["refuted"]
    assert [line["verdict"] for line in replayed(folder, "--index-overflow", "introduced")] == ["unknown"]
    edit_record(folder, options={"assume_more": True})
    assert [line["verdict"] for line in replayed(folder)] == ["error"]
