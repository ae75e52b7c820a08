"""Makes one-token edits to what passes make of whole models. Exits 1 if a target is missed.

Where execution shows a difference, no verdict may be `proved` and 98% must be `refuted`. The inputs of that execution
are drawn here, and are none that the prover tries.
"""

import argparse
import itertools
import math
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from case_files import conclude, spelled
from mutants import mutants

from prover.compilers.run.compiler import Compiler
from prover.interpreter.arrays.lanes import lanes_of
from prover.interpreter.values import Scalar, UndefinedError, shape_of
from prover.ir.assumptions import Legality
from prover.ir.source import Chunk
from prover.ir.types import Type, element_type, static_shape
from prover.refinement.cuts.differences import wrong_elements
from prover.refinement.cuts.traces import run_both
from prover.refinement.decide import decide
from prover.refinement.pairing import read_pairs
from prover.refinement.results import Result
from prover.refinement.search.inputs import Datum, Input, number
from prover.refinement.tasks import Options, Pair
from prover.workers.pool import Pool, WorkerDiedError

PASSES = ("--linalg-fuse-elementwise-ops", "--linalg-fold-unit-extent-dims", "--linalg-generalize-named-ops")
_REFUTED_SHARE = 0.98
_PERIOD, _SPOILT_ARGUMENTS = 97, 3


def _datum(type_: Type, size: int, generator: random.Random) -> Datum:
    element, shape = element_type(type_), tuple(size if static is None else static for static in static_shape(type_))
    if element.kind != "float":
        return Datum(type_, shape, tuple(number(generator.randrange(2), element) for _ in range(_PERIOD)))
    spread = 1 if None in static_shape(type_) else math.prod(shape[1:]) ** -0.5
    draws = (generator.gauss(0, spread) if len(shape) > 1 else generator.uniform(0.2, 1) for _ in range(_PERIOD))
    return Datum(type_, shape, tuple(number(Fraction(round(draw * 1024), 1024), element) for draw in draws))


def _inputs(types: list[Type], generator: random.Random) -> Iterator[tuple[str, Input]]:
    yield "at size 1", tuple(_datum(type_, 1, generator) for type_ in types)
    yield "only above size 1", (base := tuple(_datum(type_, 4, generator) for type_ in types))
    floats = [at for at, type_ in enumerate(types) if element_type(type_).kind == "float"]
    for at in generator.sample(floats, min(len(floats), _SPOILT_ARGUMENTS)):
        datum, format_ = base[at], element_type(types[at]).format
        awkward: list[Scalar] = [format_.quiet_nan, format_.infinity, None]
        for value in awkward:
            spoilt = Datum(datum.type, datum.shape, datum.pattern, {generator.randrange(math.prod(datum.shape)): value})
            yield "only through NaN, infinity or poison", (*base[:at], spoilt, *base[at + 1 :])


def _differs(pair: Pair, input_: Input) -> bool:
    runs = run_both((pair.before, pair.after), input_, Legality())
    if runs.before.stop or runs.after.stop:
        return runs.before.stop is None and isinstance(runs.after.stop, UndefinedError)
    return any(
        shape_of(wanted) != shape_of(found)
        or wrong_elements(
            *(lanes_of(side, element_type(value.type), runs.before.spend) for side in (wanted, found))
        ).any()
        for wanted, found, value in zip(runs.before.results, runs.after.results, pair.before.body.yields, strict=True)
    )


def judge(before: str, after: str, timeout: float) -> tuple[str, Result] | None:
    """How execution shows a difference, if it does, and the verdict. None if the mutant does not verify."""
    pair = read_pairs(0, Chunk("before", before), Chunk("after", after))[0]
    if not isinstance(pair, Pair):
        return None
    inputs = _inputs([argument.type for argument in pair.before.body.arguments], random.Random(after))
    how = next((how for how, input_ in inputs if _differs(pair, input_)), "")
    return how, decide(pair, Options(timeout)).result


def _edit(text: str, mutant: str) -> str:
    lines = enumerate(zip(text.splitlines(), mutant.splitlines(), strict=False), 1)
    return next((f"line {at}: {new.strip()[:200]}" for at, (old, new) in lines if old != new), "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--mutants", type=int, default=300, help="how many on which execution differs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--keep", type=Path, help="a folder for the mutants that are listed")
    options = parser.parse_args()
    generator, sources = random.Random(options.seed), []
    for path, flag in itertools.product(options.models, PASSES):
        after = Compiler(None, (flag,)).run(before := path.read_text(), 60).stdout
        sources.append((path, before, after, mutants(after, generator)))
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    differing, pool = Counter[str](), Pool(1)
    for count, (path, before, after, edits) in enumerate(itertools.cycle(sources)):
        judged = None
        while not judged:
            task = pool.submit("model_mutants:judge", (before, mutant := next(edits), options.timeout), 300)
            # MLIR's parser crashes on some malformed text.
            judged = None if isinstance(task.exception(), WorkerDiedError) else task.result()
        how, result = judged
        verdicts[how][result.verdict] += 1
        differing[result.verdict] += bool(how)
        if result.verdict != "refuted" and (how or result.verdict != "proved"):
            print(f"{count} {path.stem}, {_edit(after, mutant)}")
            print(f"  {how or 'no difference'}; {result.verdict}: {result.reason}", flush=True)
            if options.keep:
                (options.keep / f"{path.stem}.{count}.mlir").write_text(mutant)
        if differing.total() >= options.mutants:
            break
    pool.close()
    for how, counts in sorted(verdicts.items()):
        print(f"execution differs {how or 'nowhere'}: {spelled(counts)}")
    share = differing["refuted"] / differing.total()
    print(f"{share:.1%} of {differing.total()} refuted")
    return conclude(not differing["proved"] and share >= _REFUTED_SHARE)


if __name__ == "__main__":
    sys.exit(main())
