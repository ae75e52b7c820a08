import ast
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import networkx

ROOT = Path(__file__).parent.parent
# A package may import only those after it.
LAYERS = [
    "cli",
    "regressions",
    "compilers",
    "rewriter",
    "folders",
    "generate",
    "refinement",
    "semantics",
    "interpreter",
    "mlir",
    "dialects",
    "ir",
    "algebra",
    "workers",
]
FORBIDDEN = {"semantics": {"interpreter"}, "interpreter": {"algebra", "workers"}}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, *rest = f"{prefix}{alias.name}".split(".")
                assert top != "prover_encodings", f"{path} names the catalog"
                if top == "prover":
                    yield rest[0] if rest else "prover"


def test_imports_point_down():
    assert {path.parent.name for path in ROOT.glob("prover/*/__init__.py")} == set(LAYERS)
    for position, layer in enumerate(LAYERS):
        allowed = set(LAYERS[position:]) - FORBIDDEN.get(layer, set())
        for path in (ROOT / "prover" / layer).rglob("*.py"):
            assert set(imported_packages(path)) <= allowed, path


def test_no_modules_import_each_other():
    """An import inside a function counts too."""
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("prover/*/**/*.py")}
    graph = networkx.DiGraph()
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                named = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
                graph.add_edges_from((module, other) for other in named & paths.keys())
    assert graph.number_of_edges() > len(paths)
    assert [circle for circle in networkx.strongly_connected_components(graph) if len(circle) > 1] == []


def test_one_package_touches_the_bindings():
    users = [
        path for path in ROOT.glob("prover/**/*.py") if re.search(r"^\s*(from|import) iree", path.read_text(), re.M)
    ]
    assert {path.parent.name for path in users} == {"mlir"}


def modules_loaded_by(*arguments):
    code = f"import sys, prover.cli.main as m; m.main({arguments}, standalone_mode=False); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split())


def test_the_command_loads_no_heavy_library_itself():
    assert not modules_loaded_by("check", "--help") & {"z3", "iree", "numpy", "rich"}
    own = {name for name in modules_loaded_by("--help") if name.startswith("prover.")}
    assert own == {"prover.cli", "prover.cli.main"}


def test_python_starts_with_the_checkout_on_its_path():
    code = "import encodings.idna, prover; print(encodings.__file__)"
    assert str(ROOT / "encodings") not in subprocess.check_output(
        [sys.executable, "-c", code], env={"PYTHONPATH": str(ROOT)}, text=True
    )


def test_the_wheel_holds_every_module_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "tests"))
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
        names = set(wheel.namelist())
    assert names >= {str(path.relative_to(ROOT)) for path in ROOT.glob("prover/**/*.py")} | {"prover/py.typed"}
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == {"prover", "prover_encodings"}
    command = [sys.executable, "-m", "prover", "check", ROOT / "examples" / "collapse_of_expand.mlir"]
    assert "proved" in subprocess.check_output(command, cwd=site, text=True)
    assert names >= {f"prover_encodings/{path.name}" for path in ROOT.glob("encodings/*.py")}
    code = "import prover, prover_encodings; print(prover.audit('identity-cast').verdict, *prover_encodings.__path__)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=site, text=True).startswith(f"proved {site}")
