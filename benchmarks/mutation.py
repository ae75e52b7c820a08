"""Makes one-token edits to proved pairs, and holds the verdicts against execution. Exits 1 if a target is missed.

Where execution shows a difference, no verdict may be `proved` and by default 98% must be `refuted`.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

from case_files import TENSOR_TIERS, Texts, as_chunks, conclude, read_cases, spelled
from generated import generated_pairs

import prover
from prover.workers.pool import Pool, WorkerDiedError

_SECONDS_TO_MUTATE = 600


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--tier", nargs="+", default=TENSOR_TIERS, help="the tiers of the cases to take")
    parser.add_argument("--generated", type=int, default=600, help="how many programs to generate")
    parser.add_argument("--per-pair", type=int, default=8, help="the most mutants of one pair")
    parser.add_argument("--mutants", type=int, default=5000, help="target for the number of mutants that verify")
    parser.add_argument("--differing", type=int, default=0, help="target for the number on which execution differs")
    parser.add_argument("--refuted", type=float, default=0.98, help="target for the share of those that is refuted")
    parser.add_argument("--only-differing", action="store_true", help="check no mutant that runs like its original")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30, help="for each mutant")
    parser.add_argument("--jobs", type=int, default=2)
    return parser.parse_args()


def _check(pairs: list[Texts], options: argparse.Namespace) -> list[prover.Result]:
    return prover.check(*as_chunks(pairs), timeout=options.timeout, jobs=options.jobs) if pairs else []


def _mutants(pairs: list[Texts], options: argparse.Namespace) -> list[tuple[Texts, bool]]:
    """Of the pairs that are proved, each with whether execution shows a difference."""
    proved = sorted({result.chunk for result in _check(pairs, options) if result.verdict == "proved"})
    pool = Pool(options.jobs)
    try:
        tasks = [
            pool.submit(
                "mutant_runs:run_mutants", (pairs[at], options.per_pair, f"{options.seed} {at}"), _SECONDS_TO_MUTATE
            )
            for at in proved
        ]
        # MLIR's parser crashes on some malformed text.
        return [found for task in tasks if not isinstance(task.exception(), WorkerDiedError) for found in task.result()]
    finally:
        pool.close()


def main() -> int:
    options = _options()
    pairs = [*read_cases(options.files, options.tier).values(), *generated_pairs(options.generated, options.seed)]
    mutants = [(texts, differs) for texts, differs in _mutants(pairs, options) if differs or not options.only_differing]
    differing, others = Counter[str](), Counter[str]()
    for result in _check([texts for texts, _ in mutants], options):
        texts, differs = mutants[result.chunk]
        (differing if differs else others)[result.verdict] += 1
        if (differs and result.verdict != "refuted") or result.verdict == "error":
            print(f"// {result.verdict}{', but execution differs' * differs}: {result.reason}", *texts, sep="\n")
    share = differing["refuted"] / max(differing.total(), 1)
    print(f"{len(mutants)} mutants that verify")
    print(f"execution differs on {differing.total()}: {spelled(differing)} ({share:.2%} refuted)")
    print(f"the other {others.total()}: {spelled(others)}")
    is_sound = not (differing["proved"] or differing["error"] or others["error"])
    are_enough = len(mutants) >= options.mutants and differing.total() >= options.differing
    return conclude(are_enough and is_sound and share >= options.refuted)


if __name__ == "__main__":
    sys.exit(main())
