"""`affine.if`, which means the `scf.if` that MLIR lowers it to."""

from typing import Annotated

from prover.dialects.affine import AffineApply
from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import build_arith
from prover.dialects.scf.branches import If
from prover.ir import affine, codecs, syntax
from prover.ir.description import Attribute, Region, describes
from prover.ir.graph import Builder
from prover.ir.ops import Block, Op, Operands
from prover.ir.types import BOOL, INDEX


@describes("affine.if")
class AffineIf(Op):
    # As MLIR prints it: `affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 mod 2 == 0)>`.
    condition: Annotated[str, Attribute("condition", codecs.TEXT)]
    operands: Operands
    then: Annotated[Block, Region("affine.yield")]
    otherwise: Annotated[Block, Region("affine.yield", is_optional=True)]

    def as_lowerable_ops(self) -> Block:
        """Every constraint is evaluated, also after one that is false."""
        inputs, _, constraints = self.condition.removeprefix("affine_set<").removesuffix(">").partition(" : ")
        out, dim_count = Builder(self.location), inputs.count("d")
        zero, holds = out.value(Constant, INDEX, (0,)), out.value(Constant, BOOL, (-1,))
        for constraint in syntax.entries(constraints):
            expr, relation, _ = constraint.rsplit(" ", 2)
            value = out.value(AffineApply, INDEX, (affine.parse_expr(expr, dim_count),), self.operands, dim_count)
            predicate = {">=": "sge", "==": "eq"}[relation]
            is_met = build_arith(out, "cmpi", BOOL, value, zero, predicate=predicate)
            holds = build_arith(out, "andi", BOOL, holds, is_met)
        arms = (Block((), arm.ops, arm.yields) for arm in (self.then, self.otherwise))
        return out.block((), out.op(If, [result.type for result in self.results], holds, *arms))
