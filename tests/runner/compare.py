"""Runs a program in the interpreter, and holds its results against the runner's."""

import itertools
from dataclasses import dataclass, field

from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import AnyNaN, InconclusiveError, Tensor, UndefinedError, element_of, shape_of
from prover.refinement.memref.signatures import closed
from tests.runner import values
from tests.support import read_function


def _indices(shape):
    return itertools.product(*map(range, shape))


def _concrete(argument):
    if argument.value.type.dims is None:
        return argument.elements[0]
    return Tensor(argument.shape, dict(zip(_indices(argument.shape), argument.elements, strict=True)).__getitem__)


def _op_names(block):
    return {name for op in block.ops for name in (op.name, *itertools.chain(*map(_op_names, op.blocks)))}


def agrees(ours, theirs, element, ulps):
    if isinstance(ours, AnyNaN):
        return values.is_nan(theirs, element)
    if ours == theirs or not ulps or element not in values.FLOATS:
        return ours == theirs
    # Patterns of one sign are ordered like their magnitudes.
    return not values.is_nan(theirs, element) and abs(ours - theirs) <= ulps


@dataclass
class Tally:
    """`programs` and `ops` count only programs that had an element compared in each result that is not empty."""

    programs: int = 0
    elements: int = 0
    poison: int = 0
    empty_results: int = 0
    ops: set = field(default_factory=set)
    disagreements: list = field(default_factory=list)

    def add(self, program, expected):
        (function, _), compared = closed(*[read_function(program.text())] * 2), []
        monitor = Monitor(steps_left=10**8, max_iterations=10**6)
        try:
            results = run(function, [_concrete(argument) for argument in program.arguments], monitor)
            faults = list(self._differences(program, results, expected, compared))
        except (UndefinedError, InconclusiveError) as error:
            faults = [f"the interpreter stopped: {error!r}"]
        if faults:
            inputs = [f"{given.value} = {given.shape} {given.elements}" for given in program.arguments]
            self.disagreements.append("\n".join([*faults[:5], program.text(), *inputs]))
        self.elements += sum(compared)
        if compared and all(compared):
            self.programs += 1
            self.ops |= _op_names(function.body)

    def _differences(self, program, results, expected, compared):
        for value, result, (shape, elements) in zip(program.results, results, expected, strict=True):
            if shape_of(result) != shape:
                yield f"{value} has shape {shape_of(result)}, but {shape} in the runner"
                continue
            if not elements:
                self.empty_results += 1
                continue
            rows = [(at, element_of(result, at), theirs) for at, theirs in zip(_indices(shape), elements, strict=True)]
            known = [row for row in rows if row[1] is not None]
            compared.append(len(known))
            self.poison += len(rows) - len(known)
            for index, ours, theirs in known:
                if not agrees(ours, theirs, value.type.element, program.ulps):
                    yield f"{value}{list(index)} is {ours}, but {theirs} in the runner"
