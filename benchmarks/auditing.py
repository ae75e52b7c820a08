"""Times `audit` at its defaults on each entry of the catalog, and one repair. Fails on a verdict that is not expected.

usage: python benchmarks/auditing.py [NAME...]
"""

import sys

from measure import run_command

from prover.folders.loading import catalog

# In seconds, on 2 cores.
_TARGET = 30
_REPAIRED = "expand-of-collapse-same-type"


def main(names: list[str]) -> int:
    is_met, total = True, 0.0
    for name in names or [name for name, rule in catalog().items() if not rule._is_proof_guarded]:
        run = run_command("audit", "--json", "--jobs", "2", *["--no-repair"] * (name != _REPAIRED), name)
        (result,) = run.results
        covered = ", ".join(f"rank {bounds['rank']} with {bounds['inputs']} inputs" for bounds in result["covered"])
        is_expected = result["verdict"] == result["expected"]
        print(
            f"{name}: {result['verdict']}{' (not as expected)' * (not is_expected)}; {run.seconds:.1f} s, "
            f"{run.cpu_seconds:.1f} s of processor time, {run.megabytes:.0f} MB; "
            f"{result['instances']} instances; {covered}",
            flush=True,
        )
        is_met, total = is_met and is_expected and run.seconds <= _TARGET, total + run.seconds
    print(f"{total:.0f} s in all; the target is {_TARGET} s for each")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
