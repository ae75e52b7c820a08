"""Makes one-token edits to proved pairs, and holds the verdicts against execution. Exits 1 if a target is missed.

Where execution shows a difference, no verdict may be `proved` and 98% must be `refuted`. A case is a JSON line with
`id`, `before` and `after`.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from generated import generated_pairs

from prover.workers.pool import Pool, WorkerDiedError, WorkerError

_REFUTED_SHARE = 0.98


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--generated", type=int, default=600, help="how many programs to generate")
    parser.add_argument("--per-pair", type=int, default=8, help="the most mutants of one pair")
    parser.add_argument("--mutants", type=int, default=5000, help="target for the number of mutants that verify")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30, help="for each mutant")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="write each mutant and its verdict there, as JSON Lines")
    return parser.parse_args()


def _spelled(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def main() -> int:
    options = _options()
    cases = [json.loads(line) for file in options.files for line in file.read_text().splitlines()]
    pairs = [(case["id"], case["before"], case["after"]) for case in cases]
    pairs += [(f"generated-{at}", *pair) for at, pair in enumerate(generated_pairs(options.generated, options.seed))]
    pool, limit = Pool(options.jobs), 2 * options.timeout * (options.per_pair + 1)
    tasks = [
        pool.submit("trials:try_mutants", (*texts, options.per_pair, f"{options.seed} {name}", options.timeout), limit)
        for name, *texts in pairs
    ]
    differing, others, failures = Counter[str](), Counter[str](), 0
    try:
        for (name, *_), task in zip(pairs, tasks, strict=True):
            try:
                trials = task.result()
            except WorkerError as error:
                # MLIR's parser crashes on some malformed text. Anything else is a fault of the prover.
                failures += not isinstance(error, WorkerDiedError)
                print(f"{name}: {error}", flush=True)
                continue
            for trial in trials:
                (differing if trial["differs"] else others)[trial["verdict"]] += 1
                if trial["differs"] and trial["verdict"] != "refuted":
                    print(f"{name}: execution differs, but {trial['verdict']}: {trial['reason']}", flush=True)
            if options.keep:
                with options.keep.open("a") as kept:
                    kept.writelines(json.dumps({"id": name, **trial}) + "\n" for trial in trials)
    finally:
        pool.close()
    count, share = differing.total() + others.total(), differing["refuted"] / max(differing.total(), 1)
    print(f"{count} mutants that verify")
    print(f"execution differs on {differing.total()}: {_spelled(differing)} ({share:.2%} refuted)")
    print(f"the other {others.total()}: {_spelled(others)}")
    is_met = count >= options.mutants and not differing["proved"] and share >= _REFUTED_SHARE and not failures
    print("targets met" if is_met else "TARGET MISSED")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
