"""A folder with a fault, for `mlir-prover audit`: equal types do not mean equal sizes."""

from prover.rules import folder, require


@folder("collapse = collapse_shape(x); expand = expand_shape(collapse)", max_rank=2)
def round_trip(x, collapse, expand):
    require(expand.type == x.type)
    return x
