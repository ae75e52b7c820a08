"""Ops that run one of their regions."""

from prover.dialects.scf.branches import ExecuteRegion, If, IndexSwitch
from prover.interpreter.machine import Scope, determined, execute
from prover.interpreter.values import Concrete


@execute.register
def if_(op: If, scope: Scope) -> list[Concrete]:
    return scope.run(op.then if determined(op, scope.scalar(op.condition), "the condition") else op.otherwise)


@execute.register
def index_switch(op: IndexSwitch, scope: Scope) -> list[Concrete]:
    index = determined(op, scope.scalar(op.index), "the index")
    return scope.run(op.arms[op.cases.index(index)] if index in op.cases else op.default)


@execute.register
def execute_region(op: ExecuteRegion, scope: Scope) -> list[Concrete]:
    return scope.run(op.body)
