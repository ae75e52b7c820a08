"""Has cvc5 decide the `--emit-smt` queries of some cases. Exits 1 if it contradicts the prover, or cannot read one."""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import cvc5  # type: ignore[import-untyped]
from case_files import TENSOR_TIERS, as_chunks, conclude, read_cases, spelled

import prover
from prover.workers.pool import Pool, WorkerTimeoutError


def answer_of_cvc5(path: Path, seconds: float) -> str:
    solver = cvc5.Solver(terms := cvc5.TermManager())
    solver.setOption("tlimit-per", str(int(1000 * seconds)))
    # Without this it knows only f32 and f64.
    solver.setOption("fp-exp", "true")
    parser = cvc5.InputParser(solver, symbols := cvc5.SymbolManager(terms))
    parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, str(path))
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, symbols)
    return output.split()[0]


def _own_answer(path: Path) -> str:
    """A whole obligation is not sent to z3. If it was proved and nothing is abstracted, it must be unsat."""
    text = path.read_text()
    if found := re.search(r"z3 answered (\w+)", text):
        return f"z3 {found[1]}"
    return "algebra unsat" if "obligation was proved" in text and "Nothing is abstracted" in text else "no claim"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--tier", nargs="+", default=TENSOR_TIERS, help="the tiers of the cases to take")
    parser.add_argument("--seconds", type=float, default=5, help="for cvc5, on each query")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    answers, faults, pool = Counter[str](), 0, Pool(options.jobs)
    with tempfile.TemporaryDirectory() as folder:
        prover.check(*as_chunks(read_cases(options.files, options.tier).values()), jobs=options.jobs, emit_smt=folder)
        tasks = {
            path: pool.submit("second_solver:answer_of_cvc5", (path, options.seconds), 2 * options.seconds)
            for path in sorted(Path(folder).iterdir())
        }
        for path, task in tasks.items():
            own = _own_answer(path)
            second = "unknown" if isinstance(task.exception(), WorkerTimeoutError) else task.result()
            answers[f"{own} / cvc5 {second}"] += 1
            if {own.split()[-1], second} == {"sat", "unsat"} or second not in ("sat", "unsat", "unknown"):
                print(f"{path.name}: {own}, but cvc5 says {second}")
                faults += 1
    pool.close()
    print(f"{answers.total()} queries: {spelled(answers)}")
    return conclude(answers.total() > 0 and not faults)


if __name__ == "__main__":
    sys.exit(main())
