import shutil
import subprocess
import sys

from tests.stored import FROZEN, folders


def pytest_in(folder, *arguments):
    words = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "mlir_prover", *arguments]
    return subprocess.run(
        ["env", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", *words], cwd=folder, capture_output=True, text=True
    )


def test_the_plugin_passes_what_still_shows_and_fails_the_rest(tmp_path):
    project = shutil.copytree(FROZEN, tmp_path / "project")
    stored = len(folders(project))
    for verdict in ("refuted", "invalid"):
        right = shutil.copytree(min(FROZEN.glob(f"canonicalize*{verdict}*")), project / f"right-{verdict}")
        shutil.copy(right / "before.mlir", right / "after.mlir")
    (project / "damaged-refuted-00000000").mkdir()
    (project / "damaged-refuted-00000000" / "finding.json").write_text("{")
    (project / "foreign").mkdir()
    (project / "foreign" / "finding.json").write_text('{"severity": 3}')
    run = pytest_in(project)
    assert f"3 failed, {stored} passed" in run.stdout
    assert "no longer shows a difference" in run.stdout
    assert "no longer invalid" in run.stdout


def test_the_plugin_loads_nothing_in_a_project_without_findings(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\ndef test():\n"
        "    loaded = {name for name in sys.modules if name.startswith(('prover', 'z3', 'iree'))}\n"
        "    assert loaded == {'prover', 'prover.regressions', 'prover.regressions.plugin'}\n"
    )
    assert "1 passed" in pytest_in(tmp_path).stdout


def test_no_python_in_a_stored_folder_is_imported(tmp_path):
    project = shutil.copytree(FROZEN, tmp_path / "project")
    for name in ("conftest.py", "test_it.py", "__init__.py"):
        (folders(project)[0] / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert "3 passed" in pytest_in(project).stdout
    assert not (tmp_path / "ran").exists()


def test_a_finding_is_selected_by_its_id():
    assert "1 passed" in pytest_in(FROZEN, f"{folders(FROZEN)[0]}/finding.json::replay").stdout
