"""The passes with which `run.mlir` lowers vector ops."""

import re

_IDENTITY_LAYOUTS = (
    "'--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map'"
)
# By default the bounds of a mask are cut to 32 bits.
_TO_LLVM = "'--convert-vector-to-llvm=vector-contract-lowering=outerproduct force-32bit-vector-indices=0'"


def with_vector_passes(lowering: list[str], program: str) -> list[str]:
    """`lowering` has three stages: bufferization, the lowering of index ops, and that to LLVM."""
    if "vector<" not in program:
        return lowering
    # These passes also fold, so as few as possible run before bufferization: a fold on tensors may be the fault.
    first = ["--lower-vector-mask"] * ("vector.mask " in program)
    # Only a test pass lowers a scan, and a gather is lowered only where its memref has the identity layout.
    first += ["--test-vector-scan-lowering"] * ("vector.scan" in program)
    first += [_IDENTITY_LAYOUTS] * bool(re.search(r"vector\.(gather|scatter)\b.*tensor<", program))
    return [
        " ".join([*first, lowering[0]]),
        f"--lower-vector-multi-reduction --convert-vector-to-scf=full-unroll {lowering[1]}",
        f"{_TO_LLVM} {lowering[2]}",
    ]
