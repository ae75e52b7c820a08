"""The edits that make static sizes smaller.

An edit lowers some numbers. Whatever then disagrees with them is lowered too, until every op's rules hold again.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial

from prover.dialects.arith.constants import Constant
from prover.dialects.memref import views
from prover.dialects.tensor.reshapes import Dim
from prover.generate.slots import (
    OpEntry,
    Place,
    extent_needed,
    placed_rules,
    with_sizes,
    written_size,
)
from prover.ir import affine, sizes
from prover.ir.graph import defined_values
from prover.ir.ops import Block
from prover.ir.sizes import CannotEditError, Rule, axes
from prover.ir.types import INDEX

_MAX_ROUNDS = 200


def smaller_sizes(body: Block) -> Iterator[Callable[[], Block]]:
    def lowered(targets: dict[Place, int]) -> Block:
        resizing = Resizing(body)
        resizing.numbers |= targets
        return resizing.settled()

    numbers = {place: number for place, number in Resizing(body).numbers.items() if not isinstance(place, int)}
    values = sorted({number for number in numbers.values() if number > 1}, reverse=True)
    alike: list[list[Place]] = [[slot for slot in numbers if numbers[slot] == value] for value in values]
    if values and values[0] > 4:
        # All at once, each to a small number of its own, which is what most faults need.
        ranked = ((slot, at) for at, slots in enumerate(alike[::-1]) for slot in slots)
        yield partial(lowered, {slot: min(written_size(slot) or 0, 2 + at % 3) for slot, at in ranked})
    singles = [[slot] for slots in alike if len(slots) > 1 for slot in slots]
    for slots in alike + singles:
        now = written_size(slots[0]) or 0
        for target in sorted({1, 2, 3, now // 2} & set(range(1, min(now, 4)))) + [now // 2] * (now > 7):
            yield partial(lowered, dict.fromkeys(slots, target))


class Resizing:
    def __init__(self, body: Block) -> None:
        self._body, ops = body, list(body.walk())
        self._rules = placed_rules(ops)
        # A constant that names a dim is no size.
        positions = {op.index for op in ops if isinstance(op, Dim | views.Dim)}
        constants = (op for op in ops if isinstance(op, Constant) and op.results[0].type == INDEX)
        places: list[Place] = [
            *(axis for value in defined_values(body) for axis in axes(value)),
            *(place for _, places in self._rules for place in places),
            *(OpEntry(op, "elements", 0) for op in constants if op.results[0] not in positions),
        ]
        # The static ones.
        self.numbers = {place: size for place in places if (size := written_size(place)) is not None}

    def settled(self) -> Block:
        keepers = [partial(keeper, *places) for rule, places in self._rules if (keeper := self._keeper(rule))]
        for _ in range(_MAX_ROUNDS):
            earlier = dict(self.numbers)
            for keep in keepers:
                keep()
            if self.numbers == earlier:
                return self._written()
        raise CannotEditError

    def _written(self) -> Block:
        numbers = self.numbers.items()
        entries = {place: n for place, n in numbers if isinstance(place, OpEntry) and n != written_size(place)}
        return with_sizes(self._body, self.numbers.get, entries)

    def _keeper(self, rule: Rule) -> Callable[..., None] | None:
        """What lowers numbers until the rule holds."""
        if isinstance(rule, sizes.Reach):
            return partial(self._reach, rule.expr)
        keepers: dict[type, Callable[..., None]] = {
            sizes.Same: self._equal,
            sizes.Product: self._product,
            sizes.Sum: self._sum,
            sizes.Inside: self._inside,
            sizes.WholeTiles: self._whole_tiles,
            sizes.Tiles: self._tiles,
        }
        return next((keeper for kind, keeper in keepers.items() if isinstance(rule, kind)), None)

    def _are_static(self, *slots: Place) -> bool:
        return all(slot in self.numbers for slot in slots)

    def _equal(self, *slots: Place) -> None:
        if static := [slot for slot in slots if self._are_static(slot)]:
            self.numbers |= dict.fromkeys(static, min(self.numbers[slot] for slot in static))

    def _product(self, whole: Place, *parts: Place) -> None:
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

    def _sum(self, whole: Place, *parts: Place) -> None:
        if not self._are_static(whole, *parts):
            return
        for floor in (1, 0):
            for part in parts:
                excess = sum(self.numbers[each] for each in parts) - self.numbers[whole]
                self.numbers[part] -= max(0, min(excess, self.numbers[part] - floor))
        self.numbers[whole] = sum(self.numbers[part] for part in parts)

    def _inside(self, extent: Place, offset: Place, size: Place, stride: Place) -> None:
        numbers = self.numbers
        if not self._are_static(extent) or not numbers[extent]:
            return
        reach = 0
        if self._are_static(size) and numbers[size]:
            step = numbers[stride] if self._are_static(stride) and numbers[stride] > 0 else 1
            numbers[size] = min(numbers[size], (numbers[extent] - 1) // step + 1)
            reach = (numbers[size] - 1) * step
        if self._are_static(offset):
            numbers[offset] = min(numbers[offset], numbers[extent] - 1 - reach)

    def _tiles(self, plain: Place, outer: Place, tile: Place) -> None:
        if self._are_static(plain, outer, tile):
            self.numbers[plain] = min(self.numbers[plain], self.numbers[outer] * self.numbers[tile])
            self.numbers[tile] = min(self.numbers[tile], self.numbers[plain] or self.numbers[tile])
            self.numbers[outer] = -(-self.numbers[plain] // self.numbers[tile])

    def _whole_tiles(self, plain: Place, outer: Place, tile: Place) -> None:
        if self._are_static(plain, tile) and self.numbers[plain] > self.numbers[tile]:
            self.numbers[plain] -= self.numbers[plain] % self.numbers[tile]
        self._tiles(plain, outer, tile)

    def _reach(self, expr: affine.Expr, extent: Place, *loops: Place) -> None:
        if (
            self._are_static(extent)
            and (extent_needed(expr, list(map(self.numbers.get, loops))) or 0) > self.numbers[extent]
        ):
            longest = max(
                (loops[at] for at in sorted(affine.positions(expr))), key=self.numbers.__getitem__, default=None
            )
            if longest is not None:
                self.numbers[longest] -= max(1, self.numbers[longest] // 4)


def _prime_factors(number: int) -> Iterator[int]:
    """The factors in rising order. All are prime but the last, which may be a product of large primes."""
    for factor in range(2, 1000):
        while number > 1 and number % factor == 0:
            yield factor
            number //= factor
    if number > 1:
        yield number
