"""Makes one-token edits to proved pairs, and holds the verdicts against execution. Exits 1 if a target is missed.

Where execution shows a difference, no verdict may be `proved` and by default 98% must be `refuted`.
"""

import argparse
import random
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from case_files import Texts, as_chunks, cases_in, conclude, spelled
from generated import generated_pairs
from mutant_runs import Mutant, Trial, run_mutants
from native_runs import Tools

import prover
from prover.ir.assumptions import Legality
from prover.workers.pool import Pool, WorkerDiedError, WorkerTimeoutError

_SECONDS_TO_MUTATE = 600
_PAIRS_AT_ONCE = 100


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--tier", nargs="+", help="the tiers of the cases to take; all by default")
    parser.add_argument("--generated", type=int, default=600, help="how many programs to generate")
    parser.add_argument("--per-pair", type=int, default=8, help="the most mutants of one pair")
    parser.add_argument("--differing", type=int, default=3000, help="stop when so many mutants differ in execution")
    parser.add_argument("--refuted", type=float, default=0.98, help="target for the share of those that is refuted")
    parser.add_argument("--only-differing", action="store_true", help="check no mutant that runs like its original")
    parser.add_argument("--without-runs", action="store_true", help="also try each proof with no run before it")
    parser.add_argument("--runner", nargs=2, metavar=("OPT", "RUNNER"), help="let this mlir-runner be the judge")
    parser.add_argument("--assume-reassoc", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="skip so many pairs, to go on with an interrupted run")
    parser.add_argument("--timeout", type=float, default=30, help="for each mutant")
    parser.add_argument("--jobs", type=int, default=2)
    return parser.parse_args()


def _check(pairs: list[Texts], options: argparse.Namespace) -> list[prover.Result]:
    if not pairs:
        return []
    before, after = as_chunks(pairs)
    return prover.check(
        before, after, timeout=options.timeout, jobs=options.jobs, assume_reassoc=options.assume_reassoc
    )


def _pairs(options: argparse.Namespace) -> list[tuple[str, Texts]]:
    """Each with its tier. They are shuffled, so that a run which stops early has seen every tier."""
    cases = (case for case in cases_in(options.files) if not options.tier or case["tier"] in options.tier)
    pairs = [(case["tier"], (case["before"], case["after"])) for case in cases]
    pairs += [("generated", pair) for pair in generated_pairs(options.generated, options.seed)]
    random.Random(options.seed).shuffle(pairs)
    return pairs


def _mutants(
    pairs: list[tuple[str, Texts]], options: argparse.Namespace
) -> Iterator[tuple[str, Mutant | BaseException]]:
    """Of the pairs that are proved. An error stands for all those of a pair that was lost."""
    tools = options.runner and Tools(*(Path(shutil.which(name) or name) for name in options.runner))
    trial = Trial(options.per_pair, Legality(reassoc=options.assume_reassoc), tools, options.without_runs)
    proved = {result.chunk for result in _check([texts for _, texts in pairs], options) if result.verdict == "proved"}
    pool, function = Pool(options.jobs), f"{run_mutants.__module__}:{run_mutants.__name__}"
    try:
        tasks = [
            (tier, texts, pool.submit(function, (texts, trial, f"{options.seed} {texts}"), _SECONDS_TO_MUTATE))
            for at, (tier, texts) in enumerate(pairs)
            if at in proved
        ]
        for tier, texts, task in tasks:
            if error := task.exception():
                print(f"// {tier}: the mutants of this pair are lost: {error}", *texts, sep="\n", flush=True)
            yield from ((tier, mutant) for mutant in ([error] if error else task.result()))
    finally:
        pool.close()


def main() -> int:
    options = _options()
    pairs, differing, others = _pairs(options), defaultdict[str, Counter[str]](Counter), Counter[str]()
    total = Counter[str]()
    for start in range(options.start, len(pairs), _PAIRS_AT_ONCE):
        checked = []
        for tier, mutant in _mutants(pairs[start : start + _PAIRS_AT_ONCE], options):
            if isinstance(mutant, BaseException):
                # MLIR's parser crashes on some malformed text.
                is_ours = not isinstance(mutant, WorkerDiedError | WorkerTimeoutError)
                others["error" if is_ours else "pairs lost with their worker"] += 1
            elif mutant.differs is None:
                others["cannot be run"] += 1
            elif mutant.differs or not options.only_differing:
                checked.append((tier, mutant))
            else:
                others["not checked"] += 1
        for result in _check([mutant.texts for _, mutant in checked], options):
            tier, mutant = checked[result.chunk]
            verdict = "proved without runs" if mutant.is_proved_without_runs else result.verdict
            (differing[tier] if mutant.differs else others)[verdict] += 1
            if (mutant.differs and verdict != "refuted") or verdict == "error":
                note = ", but execution differs" if mutant.differs else ""
                print(f"// {tier}: {verdict}{note}: {result.reason}", *mutant.texts, sep="\n", flush=True)
        total = sum(differing.values(), Counter[str]())
        print(f"{start + _PAIRS_AT_ONCE} of {len(pairs)} pairs: {spelled(total)}", file=sys.stderr, flush=True)
        if total.total() >= options.differing:
            break
    for tier, counts in sorted(differing.items()):
        print(f"{tier}: {spelled(counts)}")
    share = total["refuted"] / max(total.total(), 1)
    print(f"execution differs on {total.total()}: {spelled(total)} ({share:.2%} refuted)")
    print(f"the other {others.total()}: {spelled(others)}")
    is_sound = not (total["proved"] or total["proved without runs"] or total["error"] or others["error"])
    return conclude(total.total() >= options.differing and is_sound and share >= options.refuted)


if __name__ == "__main__":
    sys.exit(main())
