import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.runner.native import Runner

# Some tests run a small part of a benchmark.
sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def llvm_tool():
    """Finds a tool of a real MLIR release, such as `llvm_tool("mlir-opt", 22)`. Skips the test if it is missing."""

    def find(name, version):
        found = shutil.which(f"{name}-{version}") or shutil.which(name, path=f"/usr/lib/llvm-{version}/bin")
        if found is None:
            reason = f"needs {name} of MLIR {version} (Debian package mlir-{version}-tools)"
            (pytest.fail if os.environ.get("REQUIRE_COMPILERS") else pytest.skip)(reason)
        return found

    return find


@pytest.fixture(scope="session")
def runner(llvm_tool):
    """Runs programs under `mlir-runner` 22."""
    return Runner(llvm_tool("mlir-opt", 22), llvm_tool("mlir-runner", 22))


@pytest.fixture(scope="session")
def runner_tools(llvm_tool):
    """What `stored.lit` needs for a `run.mlir`."""
    return {"mlir_opt": llvm_tool("mlir-opt", 22), "mlir_runner": llvm_tool("mlir-runner", 22)}
