"""Proof time for all-dynamic chains of high rank and great length, and the cost of one small pair.

Exits 1 if a target is missed.
"""

import statistics
import sys
from collections.abc import Callable, Sequence

from case_files import conclude, spelled
from measure import run_baseline, run_check, run_command

_RUNS = 5
_PROOF_SECONDS, _PROCESS_SECONDS, _PROCESS_MEGABYTES, _HELP_SECONDS = 1.0, 0.8, 300, 0.15


def _type(rank: int) -> str:
    return f"tensor<{'?x' * rank}f32>"


def _groups(rank: int, size: int) -> list[list[int]]:
    return [list(range(start, min(start + size, rank))) for start in range(0, rank, size)]


class Chain:
    """A function of one tensor and `count` index arguments, built op by op."""

    def __init__(self, rank: int, count: int = 0) -> None:
        self.header = ", ".join([f"%x: {_type(rank)}", *(f"%n{number}: index" for number in range(count))])
        self.value, self.rank = "%x", rank
        self.lines: list[str] = []
        self.dims = [
            self.emit(f"tensor.dim %x, {self.emit(f'arith.constant {dim} : index')} : {_type(rank)}")
            for dim in range(rank)
        ]

    def emit(self, op: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {op}")
        return f"%v{len(self.lines) - 1}"

    def _step(self, op: str, keyword: str, rank: int) -> "Chain":
        self.value, self.rank = self.emit(f"{op} : {_type(self.rank)} {keyword} {_type(rank)}"), rank
        return self

    def collapse(self, group_size: int) -> "Chain":
        groups = _groups(self.rank, group_size)
        return self._step(f"tensor.collapse_shape {self.value} {groups}", "into", len(groups))

    def expand(self, group_size: int, sizes: Sequence[str]) -> "Chain":
        op = f"tensor.expand_shape {self.value} {_groups(len(sizes), group_size)} output_shape [{', '.join(sizes)}]"
        return self._step(op, "into", len(sizes))

    def slice(self, offsets: Sequence[str], sizes: Sequence[str]) -> "Chain":
        window = f"[{', '.join(offsets)}] [{', '.join(sizes)}] {[1] * self.rank}"
        return self._step(f"tensor.extract_slice {self.value}{window}", "to", self.rank)

    def transpose(self, order: Sequence[int], sizes: Sequence[str]) -> "Chain":
        type_ = _type(self.rank)
        init = self.emit(f"tensor.empty({', '.join(sizes[dim] for dim in order)}) : {type_}")
        self.value = self.emit(
            f"linalg.transpose ins({self.value} : {type_}) outs({init} : {type_}) permutation = {list(order)}"
        )
        return self

    def __str__(self) -> str:
        result = _type(self.rank)
        return "\n".join(
            [f"func.func @f({self.header}) -> {result} {{", *self.lines, f"return {self.value} : {result}", "}"]
        )


def _numbers(start: int, count: int) -> list[str]:
    return [f"%n{number}" for number in range(start, start + count)]


def collapses_of_rank_12() -> tuple[Chain, Chain]:
    return Chain(12).collapse(2).collapse(3).collapse(2), Chain(12).collapse(12)


def regrouping_between_transposes_of_rank_12() -> tuple[Chain, Chain]:
    chain, backwards = Chain(12), list(range(11, -1, -1))
    sizes = chain.dims[::-1]
    chain.transpose(backwards, chain.dims).collapse(3).collapse(4).expand(12, sizes).transpose(backwards, sizes)
    return chain, Chain(12)


def reshapes_with_free_sizes_100_ops() -> tuple[Chain, Chain]:
    chain = Chain(1, 150)
    for step in range(50):
        chain.expand(3, _numbers(3 * step, 3)).collapse(3)
    return chain, Chain(1, 150)


def regroupings_of_rank_12_100_ops() -> tuple[Chain, Chain]:
    chain = Chain(12)
    for step in range(50):
        group_size = (2, 3, 4, 5, 12)[step % 5]
        chain.collapse(group_size).expand(group_size, chain.dims)
    return chain, Chain(12)


def free_sizes_of_rank_12_100_ops() -> tuple[Chain, Chain]:
    chain = Chain(12, 600)
    for step in range(50):
        chain.collapse(12).expand(12, _numbers(12 * step, 12))
    return chain, Chain(12, 600).collapse(12).expand(12, _numbers(588, 12))


def slices_100_ops() -> tuple[Chain, Chain]:
    chain, folded, offsets = Chain(2, 400), Chain(2, 400), _numbers(0, 2)
    for step in range(100):
        chain.slice(_numbers(4 * step, 2), _numbers(4 * step + 2, 2))
        if step:
            pairs = zip(offsets, _numbers(4 * step, 2), strict=True)
            offsets = [folded.emit(f"arith.addi {total}, {offset} : index") for total, offset in pairs]
    return chain, folded.slice(offsets, _numbers(398, 2))


def one_small_pair() -> tuple[Chain, Chain]:
    return Chain(1, 2).expand(2, _numbers(0, 2)).collapse(2), Chain(1, 2)


def _meets_target(build: Callable[[], tuple[Chain, Chain]]) -> bool:
    before, after = build()
    runs = [run_check([(str(before), str(after))]) for _ in range(_RUNS)]
    verdicts = {result["verdict"] for run in runs for result in run.results}
    proof = statistics.median(run.results[0]["seconds"] for run in runs)
    process, megabytes = statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs)
    plain, plain_seconds = run_baseline([(str(before), str(after))], jobs=1)
    print(
        f"{build.__name__:42} {'/'.join(verdicts)} in {proof:.3f} s; whole process {process:.2f} s, "
        f"{statistics.median(run.cpu_seconds for run in runs):.2f} s of CPU, {megabytes:.0f} MB; "
        f"div and mod: {spelled(plain)} in {plain_seconds:.2f} s"
    )
    is_light = build is not one_small_pair or (process < _PROCESS_SECONDS and megabytes < _PROCESS_MEGABYTES)
    return verdicts == {"proved"} and proof < _PROOF_SECONDS and is_light


def main() -> int:
    chains = [
        one_small_pair,
        collapses_of_rank_12,
        regrouping_between_transposes_of_rank_12,
        reshapes_with_free_sizes_100_ops,
        regroupings_of_rank_12_100_ops,
        free_sizes_of_rank_12_100_ops,
        slices_100_ops,
    ]
    print(f"Medians of {_RUNS} runs")
    helps = [run_command("--help") for _ in range(_RUNS)]
    help_seconds, help_cpu = (
        statistics.median(times) for times in zip(*((r.seconds, r.cpu_seconds) for r in helps), strict=True)
    )
    print(f"{'--help':42} {help_seconds:.2f} s, {help_cpu:.2f} s of CPU")
    return conclude(all([help_seconds < _HELP_SECONDS, *map(_meets_target, chains)]))


if __name__ == "__main__":
    sys.exit(main())
