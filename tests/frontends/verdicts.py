from prover.ir.source import Chunk
from prover.refinement.decide import decide
from prover.refinement.pairing import read_pairs
from prover.refinement.tasks import Options, Pair


def results(before, after, **reading):
    found = read_pairs(0, Chunk("before.mlir", before), Chunk("after.mlir", after), **reading)
    return [(decide(one, Options()) if isinstance(one, Pair) else one).result for one in found]


def verdicts(before, after, **reading):
    return {result.function: result.verdict.value for result in results(before, after, **reading)}
