"""Cuts the finding of a model down to the few ops that matter. Runs in a worker."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from prover.dialects.arith.constants import Constant
from prover.dialects.arith.elementwise import build_arith
from prover.dialects.iree import TieShape
from prover.dialects.printer import print_function
from prover.dialects.tensor.reshapes import build_dim
from prover.interpreter.values import shape_of
from prover.ir.graph import Builder, captured_values, cloned, rewritten
from prover.ir.ops import Block, Function, Op, UnsupportedError, Value
from prover.ir.source import ReadError
from prover.ir.types import INDEX, element_type, static_shape
from prover.mlir.modules import custom_form
from prover.refinement.cuts.dataflow import Dataflow
from prover.refinement.cuts.divergence import runs_of, wrong_pairs
from prover.refinement.cuts.kinds import is_deep, is_tensor, is_weight
from prover.refinement.cuts.traces import Runs, Trace
from prover.refinement.decide import decide
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options, Pair
from prover.regressions.finding import Finding, finding_of
from prover.regressions.programs import isolate
from prover.regressions.rerun.stored_input import failure_of, stored_pair

_NAME = "excerpt"
_MAX_ATTEMPTS = 4


def _text(body: Block) -> str | None:
    values: dict[Value, Value] = {}

    def untied(op: Op) -> list[Op]:
        """What is left of a front end's imports and barriers has no text of its own."""
        if isinstance(op, TieShape):
            values[op.results[0]] = op.source
        return [] if isinstance(op, TieShape) else [op]

    plain = rewritten(cloned(body, {}), values, untied)
    with suppress(ReadError, UnsupportedError):
        return custom_form(print_function(Function(_NAME, "", plain), _NAME))
    return None


def _model(finding: Finding) -> Function | None:
    pair = stored_pair(replace(finding, after=finding.before), Path())
    return pair.before if isinstance(pair, Pair) and is_deep(pair.before) else None


def _steps(flow: Dataflow) -> list[Op]:
    """The ops that work on data. The others make sizes, constants and empty tensors."""
    ops = flow.function.body.ops
    return [op for op in ops if not is_weight(op) and any(flow.lineage[result].depth for result in op.results)]


def count_steps(finding: Finding) -> int:
    """How many ops of BEFORE work on data, if it is a whole model. Otherwise 0."""
    return len(_steps(Dataflow(model))) if (model := _model(finding)) else 0


def window(finding: Finding, start: int, stop: int) -> tuple[str, str] | None:
    """A function of these steps of BEFORE, and its name. It returns all that the later steps would have used."""
    model = _model(finding)
    assert model
    flow = Dataflow(model)
    steps = _steps(flow)
    used_later = {*model.body.yields, *(value for op in steps[stop:] for value in captured_values(op))}
    roots = [result for op in steps[start:stop] for result in op.results if result in used_later]
    outside = {result for op in steps[:start] for result in op.results}
    ops, leaves = _needed(flow, roots, outside)
    text = _text(Block(tuple(leaves), tuple(ops), tuple(roots)))
    return (text, _NAME) if text and roots else None


def _needed(flow: Dataflow, roots: Sequence[Value], stops: Collection[Value]) -> tuple[list[Op], list[Value]]:
    """The ops that compute `roots`, and the values that they start from."""
    ops: list[Op] = []
    leaves: list[Value] = []
    wanted = set(roots)
    for op in reversed(flow.function.body.ops):
        asked = [result for result in op.results if result in wanted]
        if is_weight(op) or all(result in stops for result in asked):
            leaves += reversed(asked)
        else:
            ops.append(op)
            wanted.update(captured_values(op))
    return ops[::-1], [value for value in flow.function.body.arguments if value in wanted] + leaves[::-1]


def of_both_sides(finding: Finding, options: Options) -> Finding:
    """The region in which AFTER first goes wrong, if that is refuted on its own. Otherwise the finding as it is."""
    pair = stored_pair(finding, Path()) if finding.counterexample else None
    if not isinstance(pair, Pair) or not (is_deep(pair.before) or is_deep(pair.after)):
        return finding
    failure = failure_of(replace(finding, legality=options.legality), pair, is_unedited=True)
    if isinstance(failure, str) or not (runs := runs_of(pair.before, pair.after, failure, options.legality)):
        return finding
    for texts in islice(
        _Regions(runs).texts(failure.result, failure.undefined.op if failure.undefined else None), _MAX_ATTEMPTS
    ):
        before, name = isolate(texts[0], _NAME, "") or (texts[0], _NAME)
        after = texts[1].replace(f"@{_NAME}(", f"@{name}(")
        small = stored_pair(replace(finding, before=before, after=after, function=name), Path())
        if isinstance(small, Pair) and (result := decide(small, options).result).verdict is Verdict.REFUTED:
            return finding_of(result, finding.origin, before, after)
    return finding


class _Regions:
    def __init__(self, runs: Runs) -> None:
        self._runs, self._traces = runs, (runs.before, runs.after)
        self._flows = before, after = Dataflow(runs.before.function), Dataflow(runs.after.function)
        equal: dict[tuple[int, object], list[Value]] = {}
        for value in filter(before.cuttable.__contains__, runs.before.values):
            equal.setdefault((id(runs.before.values[value]), value.type), []).append(value)
        # Values of AFTER, and the ones of BEFORE that held the same on this input.
        self._twins = dict(zip(after.function.body.arguments, before.function.body.arguments, strict=True))
        for value in filter(after.cuttable.__contains__, runs.after.values):
            if alike := equal.get((id(runs.after.values[value]), value.type)):
                self._twins[value] = min(alike, key=lambda other: before.lineage[other].distance(after.lineage[value]))

    def texts(self, result: int, undefined: Op | None) -> Iterator[tuple[str, str]]:
        for roots in self._around(undefined) if undefined else wrong_pairs(self._runs, result):
            shapes = {
                shape_of(trace.values[root])
                for trace, root in zip(self._traces, roots, strict=True)
                if root in trace.values
            }
            if roots[0].type == roots[1].type and (
                len(shapes) == 1 or roots[1] in self._runs.after.function.body.yields
            ):
                before, after = map(_text, self._bodies(roots))
                yield from [(before, after)] if before and after else ()

    def _around(self, undefined: Op) -> Iterator[tuple[Value, Value]]:
        """AFTER has no value there, so the counterpart is the one that is made most alike."""
        before, after = self._flows
        holders = (op for op in after.function.body.ops if undefined in op.walk())
        for value in next(holders, undefined).results[:1]:
            alike = [other for other in before.producer if other.type == value.type and value in after.lineage]
            alike.sort(key=lambda other: before.lineage[other].distance(after.lineage[value]))
            yield from ((other, value) for other in alike[:1])

    def _bodies(self, roots: tuple[Value, Value]) -> list[Block]:
        twins = {value: twin for value, twin in self._twins.items() if value is not roots[1] and twin is not roots[0]}
        sizes = [self._sizes(flow, trace) for flow, trace in zip(self._flows, self._traces, strict=True)]
        while True:
            stops = ({*twins.values(), *sizes[0]}, {*twins, *sizes[1]})
            parts = [_needed(flow, [root], own) for flow, root, own in zip(self._flows, roots, stops, strict=True)]
            reached = [{value for value in parts[0][1] if value not in sizes[0]}]
            reached.append({self._twins.get(value, value) for value in parts[1][1] if value not in sizes[1]})
            # One side may compute inline what the other takes from a value that both hold.
            producer = self._flows[0].producer
            lone = [value for value in reached[0] ^ reached[1] if value in producer and not is_weight(producer[value])]
            if not lone:
                break
            latest = max(lone, key=self._flows[0].position.__getitem__)
            twins = {value: twin for value, twin in twins.items() if twin is not latest}
        arguments = sorted(reached[0] | reached[1], key=lambda value: self._flows[0].position.get(value, -1))
        return [self._body(arguments, *part, root, own) for part, root, own in zip(parts, roots, sizes, strict=True)]

    @staticmethod
    def _sizes(flow: Dataflow, trace: Trace) -> dict[Value, int]:
        """The integers that are computed from sizes alone. How they are computed reaches far back, and is left out."""
        return {
            value: content
            for value, op in flow.producer.items()
            if isinstance(content := trace.values.get(value), int) and element_type(value.type).kind != "float"
            if not flow.lineage[value].depth and not isinstance(op, Constant)
        }

    def _body(
        self, arguments: list[Value], ops: list[Op], leaves: list[Value], root: Value, sizes: dict[Value, int]
    ) -> Block:
        contents = self._runs.after.values | self._runs.before.values
        dims = {
            shape_of(contents[argument])[dim]: (argument, dim)
            for argument in reversed(arguments)
            for dim, size in enumerate(static_shape(argument.type))
            if size is None and is_tensor(argument)
        }
        builder, values = Builder(), {leaf: self._twins[leaf] for leaf in leaves if leaf in self._twins}
        for leaf in filter(sizes.__contains__, leaves):
            if sizes[leaf] not in dims or element_type(leaf.type).width < 32:
                values[leaf] = builder.value(Constant, leaf.type, (sizes[leaf],))
                continue
            size = build_dim(builder, *dims[sizes[leaf]])
            values[leaf] = size if leaf.type == INDEX else build_arith(builder, "index_cast", leaf.type, size)
        return rewritten(Block(tuple(arguments), (*builder.ops, *ops), (root,)), values)
