"""`linalg.generic`, and with it every named op that has indexing maps and a body."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

from prover.algebra import logic
from prover.algebra.division import linearize
from prover.algebra.facts import Facts
from prover.algebra.intervals import NATURAL
from prover.algebra.rewrite import Rewriter, close_fold
from prover.algebra.terms import ONE, Node, Poly, Term, fresh, fresh_condition
from prover.dialects.linalg.structured import LoopIndex, Structured
from prover.ir import affine, ops
from prover.ir.types import element_type
from prover.semantics.affine import evaluate
from prover.semantics.frame import Frame, meaning
from prover.semantics.linalg.races import require_no_race
from prover.semantics.linalg.writers import Writers, find_writers, linear_coefficients
from prover.semantics.values import POISON, Element, Index, Symbolic, Tensor, branch, merge, value_range

# By the number of an output, what it holds when an iteration begins.
State = Mapping[int, Element]

_MAX_FRESH_DEPTH = 3


@meaning.register
def loop_index(op: LoopIndex, frame: Frame) -> list[Symbolic]:
    return [Element(frame.loop_point[op.loop])]


@meaning.register
def structured(op: Structured, frame: Frame) -> list[Symbolic]:
    nest = _LoopNest(op, frame)
    for output in range(len(op.outputs)):
        require_no_race(op, output, nest.sizes, frame, partial(nest.written, output))
    if not op.body.is_total:
        frame.require_everywhere(nest.sizes, nest.run_any_iteration)
    return [nest.result(output) for output in range(len(op.outputs))]


def _checked_loop_sizes(op: Structured, operands: Sequence[Symbolic], frame: Frame) -> list[Poly]:
    accesses = [
        pair for map_, operand in zip(op.maps, operands, strict=True) for pair in zip(map_, operand.shape, strict=True)
    ]
    found: dict[int, Poly] = {}
    for expr, size in accesses:
        if isinstance(expr, affine.Position):
            agree = logic.equal(found.setdefault(expr.number, size), size)
            frame.require(agree, f"the operands agree on the size of loop {expr.number}")
    sizes = [frame.facts.normal(found[loop]) for loop in range(op.loop_count)]
    for expr, size in accesses:
        if not isinstance(expr, affine.Position):
            _require_in_range(expr, size, sizes, frame)
    return sizes


def _require_in_range(expr: affine.Expr, extent: Poly, sizes: Index, frame: Frame) -> None:
    message = "every access is in range"

    def check_one_point(inner: Frame, point: Index) -> list[Element]:
        inner.require(logic.in_range(evaluate(expr, point, inner.facts), extent), message)
        return []

    linear = linear_coefficients(expr, len(sizes))
    if linear is None:
        frame.require_everywhere(sizes, check_one_point)
        return
    least = most = Poly.of(linear[1])
    for loop, scale in linear[0].items():
        reach = (sizes[loop] - 1) * scale
        least, most = (least, most + reach) if scale > 0 else (least + reach, most)
    no_iterations = logic.any_of(*(logic.less(size, 1) for size in sizes))
    frame.require(
        logic.any_of(no_iterations, logic.all_of(logic.nonnegative(least), logic.less(most, extent))), message
    )


class _Reduced(Tensor):
    """A reduction reads its operands at loop variables of its own, so in a chain of them no two reads are alike.

    Far down a chain, the element is therefore worked out once for any index, and each index is put into that.
    """

    def __init__(self, shape: Index, element: Callable[[Index, Facts], Element], facts: Facts) -> None:
        super().__init__(shape, self._read)
        self._afresh, self._facts, self._is_deep = element, facts, False

    @cached_property
    def _general(self) -> tuple[list[Term], Element]:
        index = [fresh("i", NATURAL) for _ in self.shape]
        known = self._facts.within(index, [self._facts.normal(size) for size in self.shape])
        return [at.atoms[0] for at in index], self._afresh(index, known)

    def _read(self, index: Index, facts: Facts) -> Element:
        if not self._is_deep:
            element = self._afresh(index, facts)
            self._is_deep = element.value.height > _MAX_FRESH_DEPTH
            return element
        variables, general = self._general
        put = Rewriter(facts, dict(zip(variables, index, strict=True)), deep=False)
        flags = (general.poison, general.any_nan, general.nan_is_signed)
        return Element(put.poly(general.value), *map(put.condition, flags))


class _LoopNest:
    def __init__(self, op: Structured, frame: Frame) -> None:
        self.op, self.frame = op, frame
        self.operands = [frame[operand] for operand in (*op.inputs, *op.outputs)]
        self.sizes = _checked_loop_sizes(op, self.operands, frame)
        self.output_maps = op.maps[len(op.inputs) :]
        self.output_arguments = op.body.arguments[len(op.inputs) :]
        self.accumulators = [self._accumulators(output) for output in range(len(op.outputs))]

    def _run(self, body: ops.Block, inner: Frame, point: Index, state: State) -> list[Element]:
        """One iteration. An output that is not in `state` is read from its operand."""
        arguments = []
        for number, (argument, map_) in enumerate(zip(body.arguments, self.op.maps, strict=True)):
            if argument not in body.live_values:
                arguments.append(POISON)
            elif number - len(self.op.inputs) in state:
                arguments.append(state[number - len(self.op.inputs)])
            else:
                index = [evaluate(expr, point, inner.facts) for expr in map_]
                arguments.append(self.operands[number].at(index, inner.facts))
        inner.loop_point = point
        return inner.run_body(body, arguments)

    def written(self, output: int, inner: Frame, point: Index) -> Element:
        """What one iteration writes, if that does not depend on earlier ones."""
        return self._step(self.op.body.cone([output]), point, {}, inner.facts)[0]

    def run_any_iteration(self, inner: Frame, point: Index) -> list[Element]:
        """The running values count on the earlier iterations being defined. That is enough: some failure is first."""
        state = {}
        for output in self._overwritten():
            if self.output_arguments[output] in self.op.body.live_values:
                index = [evaluate(expr, point, inner.facts) for expr in self.output_maps[output]]
                state[output] = self._element(output, index, inner.facts, stop=point)
        return self._run(self.op.body, inner, point, state)

    def _overwritten(self) -> list[int]:
        """The outputs in which two iterations may write one element."""
        loops = {affine.Position(loop) for loop, size in enumerate(self.sizes) if size != ONE}
        return [output for output, map_ in enumerate(self.output_maps) if not loops <= set(map_)]

    def _accumulators(self, output: int) -> list[int]:
        """The outputs whose earlier writes this one's elements depend on."""
        found: list[int] = []
        todo = [output]
        while todo:
            cone = self.op.body.cone([todo.pop()]).used_values
            new = [
                other for other in self._overwritten() if self.output_arguments[other] in cone and other not in found
            ]
            found, todo = found + new, todo + new
        return found

    def result(self, output: int) -> Tensor:
        shape, facts = self.operands[len(self.op.inputs) + output].shape, self.frame.facts
        element = partial(self._element, output)
        return _Reduced(shape, element, facts) if self.accumulators[output] else Tensor(shape, element)

    def _element(self, output: int, index: Index, facts: Facts, stop: Index | None = None) -> Element:
        """What an output holds at the end, or just before the iteration `stop`, which writes that element."""
        carried = list(dict.fromkeys([output, *self.accumulators[output]]))
        # Only now, since such an op mostly has a race, which is refuted before any element is asked for.
        if any(self.output_maps[other] != self.output_maps[output] for other in carried):
            what = f"a {self.op.name} in which one result reads another's running value through a different map"
            raise ops.UnsupportedError(f"{what} is not modelled", self.op.location)
        # The rest of the body may read running values that are not tracked here.
        body = self.op.body.cone(carried)
        writers = find_writers(self.output_maps[output], index, self.sizes, facts)

        def initial(number: int) -> Element:
            return self.operands[len(self.op.inputs) + number].at(index, facts)

        def last_write(known: Facts) -> Element:
            return self._step(body, writers.point([self.sizes[loop] - 1 for loop in writers.reduced]), {}, known)[0]

        def fold(known: Facts) -> Element:
            return self._fold(body, writers, {number: initial(number) for number in carried}, known, stop)

        if stop is not None:
            return fold(facts) if writers.reduced else initial(output)
        if writers.reduced and (self.accumulators[output] or writers.equations):
            return branch(writers.exist, facts, fold, lambda: initial(output))
        is_written = logic.all_of(writers.exist, *(logic.at_least(self.sizes[loop], 1) for loop in writers.reduced))
        return branch(is_written, facts, last_write, lambda: initial(output))

    def _step(self, body: ops.Block, point: Index, state: State, facts: Facts) -> Sequence[Element]:
        point = [facts.normal(at) for at in point]
        facts = facts.within(point, [facts.normal(size) for size in self.sizes])
        return self.frame.evaluate(facts, lambda inner: self._run(body, inner, point, state))

    def _fold(self, body: ops.Block, writers: Writers, start: State, facts: Facts, stop: Index | None) -> Element:
        """The final value of the first output in `start`."""
        sizes = [facts.normal(self.sizes[loop]) for loop in writers.reduced]
        ranges = {output: value_range(element_type(self.op.outputs[output].type)) for output in start}
        state = {output: Element(fresh("acc", ranges[output]), fresh_condition("acc")) for output in start}
        loops = [fresh("k", NATURAL) for _ in sizes]
        point = writers.point(loops)
        writes = logic.all_of(*(logic.equal(evaluate(expr, point, facts), at) for expr, at in writers.equations))
        if stop is not None:
            last = linearize([stop[loop] for loop in writers.reduced], sizes)
            writes = logic.all_of(writes, logic.less(linearize(loops, sizes), last))
        stepped = self._step(body, point, state, facts)
        step = [merge(writes, new, old) for new, old in zip(stepped, state.values(), strict=True)]
        first, held, following = _without_twins(list(start.values()), list(state.values()), step, facts)
        value, poison, *_ = close_fold(sizes, first, [*loops, *held], following, facts).end
        assert isinstance(value, Poly) and isinstance(poison, Term)
        return Element(value, poison)


def _without_twins(
    start: Sequence[Element], state: Sequence[Element], step: Sequence[Element], facts: Facts
) -> tuple[list[Node], list[Node], list[Node]]:
    """Accumulators of one type that start alike and take the same step are equal throughout, so one stands for all."""
    firsts: dict[object, int] = {}
    same: dict[Term, Node] = {}
    for at, own in enumerate(state):
        twin = state[firsts.setdefault((own.value.interval(), *_nodes([start[at], step[at]])), at)]
        if twin is not own:
            same |= {own.value.atoms[0]: twin.value, own.poison: twin.poison}
    first, held, following = (_nodes([part[at] for at in firsts.values()]) for part in (start, state, step))
    return first, held, list(map(Rewriter(facts, same, deep=False).node, following)) if same else following


def _nodes(state: Sequence[Element]) -> list[Node]:
    return [node for element in state for node in (element.value, element.poison)]
