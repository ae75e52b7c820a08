"""The reducer's edits that make static sizes smaller. Runs in a worker.

An edit lowers some numbers. Whatever then disagrees with them is lowered too, until every op's rule holds again.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

from iree.compiler import ir as mlir

from prover.regressions.programs import descendants
from prover.regressions.shrink import mutation
from prover.regressions.shrink.mutation import DYNAMIC, RESHAPES, SLICES, TILINGS, WINDOW, CannotEditError

# A dim of a value, an entry in a list of an op, or an `index` constant. An op goes by its `id`, for
# its hash changes with its types and attributes.
Slot = Hashable
_LISTS = ("static_output_shape", "static_low", "static_high", "static_inner_tiles", *WINDOW)
_MAX_ROUNDS = 200


def smaller_sizes(function: Any) -> Iterator[Callable[[], object]]:
    numbers = Sizes(function).numbers
    values = sorted({number for number in numbers.values() if number > 1}, reverse=True)
    alike = [[slot for slot in numbers if numbers[slot] == value] for value in values]
    if values and values[0] > 4:
        # All at once, each to a small number of its own, which is what most faults need.
        yield partial(
            _lower,
            function,
            {slot: min(numbers[slot], 2 + at % 3) for at, slots in enumerate(alike[::-1]) for slot in slots},
        )
    singles = [[slot] for slots in alike if len(slots) > 1 for slot in slots]
    for slots in alike + singles:
        now = numbers[slots[0]]
        for target in sorted({1, 2, 3, now // 2} & set(range(1, min(now, 4)))) + [now // 2] * (now > 7):
            yield partial(_lower, function, dict.fromkeys(slots, target))


def _lower(function: Any, targets: dict[Slot, int]) -> None:
    sizes = Sizes(function)
    sizes.numbers |= targets
    sizes.settle()


class Sizes:
    def __init__(self, function: Any) -> None:
        self._values, self._ops = mutation.tensors(function), list(descendants(function))
        self.numbers: dict[Slot, int] = {}
        for value in self._values:
            self.numbers |= {(value, dim): size for dim, size in enumerate(mutation.shape(value))}
        # A constant that names a dim is no size.
        positions = {op.operands[1] for op in self._ops if op.name == "tensor.dim"}
        for op in self._ops:
            for name in _LISTS:
                self.numbers |= {(id(op), name, at): entry for at, entry in enumerate(mutation.integers(op, name))}
            for result in op.results:
                if result not in positions and (constant := mutation.constant_of(result)) is not None:
                    self.numbers[id(op)] = constant

    def settle(self) -> None:
        rules = [rule for op in self._ops for rule in self._rules(op)]
        for _ in range(_MAX_ROUNDS):
            earlier = dict(self.numbers)
            for rule in rules:
                rule()
            if self.numbers == earlier:
                return self._write()
        raise CannotEditError

    def _write(self) -> None:
        for value in self._values:
            mutation.set_shape(value, [self.numbers[value, dim] for dim in range(len(mutation.shape(value)))])
        for op in self._ops:
            if id(op) in self.numbers:
                op.attributes["value"] = mlir.IntegerAttr.get(mlir.IndexType.get(), self.numbers[id(op)])
            for name in _LISTS:
                if count := len(mutation.integers(op, name)):
                    op.attributes[name] = mlir.DenseI64ArrayAttr.get(
                        [self.numbers[id(op), name, at] for at in range(count)]
                    )

    def _rules(self, op: Any) -> Iterator[Callable[[], None]]:
        yield from (partial(self._equal, axes) for axes in mutation.equal_axes(op))
        if op.name in RESHAPES:
            expanded, collapsed = mutation.reshape_ends(op)
            for dim, group in enumerate(mutation.groups(op)):
                yield partial(self._product, (collapsed, dim), [(expanded, at) for at in group])
            for dim in range(len(mutation.integers(op, "static_output_shape"))):
                yield partial(self._equal, [(expanded, dim), (id(op), "static_output_shape", dim)])
        elif op.name in SLICES:
            whole, part, kept = mutation.slice_ends(op)
            yield from (
                partial(self._equal, [(part, at), (id(op), "static_sizes", dim)]) for at, dim in enumerate(kept)
            )
            for dim in range(len(mutation.shape(whole))):
                yield partial(self._inside, (whole, dim), *((id(op), name, dim) for name in WINDOW))
        elif op.name == "tensor.pad":
            for dim in range(len(mutation.shape(op.results[0]))):
                parts = [(op.operands[0], dim), (id(op), "static_low", dim), (id(op), "static_high", dim)]
                yield partial(self._sum, (op.results[0], dim), parts)
        elif op.name == "tensor.concat":
            dim = op.attributes["dim"].value
            yield partial(self._sum, (op.results[0], dim), [(source, dim) for source in op.operands])
        elif op.name in TILINGS:
            yield from self._tiling_rules(op)

    def _tiling_rules(self, op: Any) -> Iterator[Callable[[], None]]:
        plain, packed, order = mutation.tiling_ends(op)
        for at, dim in enumerate(mutation.integers(op, "inner_dims_pos")):
            inner = (packed, len(order) + at)
            yield partial(self._equal, [inner, (id(op), "static_inner_tiles", at)])
            yield partial(self._tiles, (plain, dim), (packed, order.index(dim)), inner)

    def _are_static(self, *slots: Slot) -> bool:
        return all(self.numbers.get(slot, DYNAMIC) != DYNAMIC for slot in slots)

    def _equal(self, slots: Sequence[Slot]) -> None:
        if static := [slot for slot in slots if self._are_static(slot)]:
            self.numbers |= dict.fromkeys(static, min(self.numbers[slot] for slot in static))

    def _product(self, whole: Slot, parts: Sequence[Slot]) -> None:
        if not self._are_static(whole, *parts):
            return
        left = self.numbers[whole]
        if math.prod(self.numbers[part] for part in parts) > left:
            # Each part in turn keeps one more prime factor, so that as few as possible become 1.
            limits = {part: self.numbers[part] for part in parts}
            self.numbers |= dict.fromkeys(parts, 1)
            for factor in _prime_factors(left):
                if roomy := [part for part in parts if self.numbers[part] * factor <= limits[part]]:
                    self.numbers[min(roomy, key=self.numbers.__getitem__)] *= factor
        self.numbers[whole] = math.prod(self.numbers[part] for part in parts)

    def _sum(self, whole: Slot, parts: Sequence[Slot]) -> None:
        if not self._are_static(whole, *parts):
            return
        for floor in (1, 0):
            for part in parts:
                excess = sum(self.numbers[each] for each in parts) - self.numbers[whole]
                self.numbers[part] -= max(0, min(excess, self.numbers[part] - floor))
        self.numbers[whole] = sum(self.numbers[part] for part in parts)

    def _inside(self, extent: Slot, offset: Slot, size: Slot, stride: Slot) -> None:
        numbers = self.numbers
        if not self._are_static(extent) or not numbers[extent]:
            return
        reach = 0
        if self._are_static(size) and numbers[size]:
            step = numbers[stride] if self._are_static(stride) and numbers[stride] > 0 else 1
            numbers[size] = min(numbers[size], (numbers[extent] - 1) // step + 1)
            reach = (numbers[size] - 1) * step
        numbers[offset] = min(numbers[offset], numbers[extent] - 1 - reach)

    def _tiles(self, plain: Slot, outer: Slot, tile: Slot) -> None:
        if self._are_static(plain, outer, tile):
            self.numbers[plain] = min(self.numbers[plain], self.numbers[outer] * self.numbers[tile])
            self.numbers[tile] = min(self.numbers[tile], self.numbers[plain] or self.numbers[tile])
            self.numbers[outer] = -(-self.numbers[plain] // self.numbers[tile])


def _prime_factors(number: int) -> Iterator[int]:
    """But for the last, which may be a product of large ones."""
    for factor in range(2, 1000):
        while number > 1 and number % factor == 0:
            yield factor
            number //= factor
    if number > 1:
        yield number
