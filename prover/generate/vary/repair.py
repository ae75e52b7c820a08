"""Changes one size of a program, and then as few others as it takes for every op's rules to hold again."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from random import Random

from prover.dialects.arith.constants import Constant
from prover.generate.slots import (
    OpEntry,
    Place,
    content,
    extent_needed,
    holds,
    mixed_entries,
    placed_rules,
    product,
    with_sizes,
    written_size,
)
from prover.ir import sizes
from prover.ir.graph import Builder, defined_values, rewritten
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import Axis, CannotEditError, Rule, Sized, axes
from prover.ir.types import INDEX, Size, VectorType

_LARGEST_SIZE = 1 << 20


class Repair:
    def __init__(self, body: Block, random: Random) -> None:
        self._body, self._random, ops = body, random, list(body.walk())
        self._rules = placed_rules(ops)
        self._rules_of: defaultdict[Place, list[int]] = defaultdict(list)
        for number, (_, places) in enumerate(self._rules):
            for place in places:
                self._rules_of[place].append(number)
        # An op that states no rules, such as an unknown one, keeps its types.
        fixed = {axis for op in ops if not isinstance(op, Sized) for value in _touched(op) for axis in axes(value)}
        self.places: list[Place] = [
            *(axis for value in defined_values(body) for axis in axes(value) if axis not in fixed),
            *(entry for op in ops if isinstance(op, Sized) for entry in mixed_entries(op)),
        ]
        self._free = set(self.places)
        self._sizes: dict[Place, Size] = {}
        self._unchecked: list[int] = []

    def size(self, place: Place) -> Size:
        return self._sizes[place] if place in self._sizes else written_size(place)

    def change(self, place: Place, size: Size) -> None:
        """Each place changes at most once, so a repair ends."""
        if size != self.size(place):
            is_vector = isinstance(place, Axis) and isinstance(place.value.type, VectorType)
            if place not in self._free or (is_vector and not size) or not 0 <= (size or 0) <= _LARGEST_SIZE:
                raise CannotEditError
            self._sizes[place] = size
            self._unchecked += self._rules_of[place]
        self._free.discard(place)

    def spliced(self, old: Value, new: Value) -> Block:
        """The program with `new` for the uses of `old`, which is one of its arguments and goes."""
        if sizes.rank(old) != sizes.rank(new):
            raise CannotEditError
        for pair in zip(axes(old), axes(new), strict=True):
            for axis in pair:
                self._rules_of[axis].append(len(self._rules))
            self._rules.append((sizes.Mirror(*pair), list(pair)))
        at, number = self._body.arguments.index(old), list(defined_values(self._body)).index(new)
        body = self.repaired(everywhere=True)
        # The types have changed, and with them the values, but not their order. New arguments come last.
        old, count = body.arguments[at], len(body.arguments) - len(self._body.arguments)
        is_argument = number < len(self._body.arguments)
        new = list(defined_values(body))[number + (0 if is_argument else count + len(body.ops) - len(self._body.ops))]
        return rewritten(replace(body, arguments=body.arguments[:at] + body.arguments[at + 1 :]), {old: new})

    def repaired(self, everywhere: bool = False) -> Block:
        self._unchecked += range(len(self._rules) * everywhere)
        while self._unchecked:
            rule, places = self._rules[self._unchecked.pop(0)]
            if not holds(rule, list(map(self.size, places))):
                self._mend(rule, places)
        constants, arguments = Builder(), []

        def operand(old: int | Value) -> Value:
            """Patterns treat a constant operand in ways of their own, so half of them are."""
            if isinstance(old, int) and self._random.random() < 0.5:
                return constants.value(Constant, INDEX, (old,))
            arguments.append(Value(INDEX))
            return arguments[-1]

        changed = ((place, size) for place, size in self._sizes.items() if isinstance(place, OpEntry))
        entries = {place: operand(content(place)) if size is None else size for place, size in changed}
        body = with_sizes(self._body, self.size, entries)
        return replace(body, arguments=(*body.arguments, *arguments), ops=(*constants.ops, *body.ops))

    def _mend(self, rule: Rule, places: list[Place]) -> None:
        free = [place for place in places if place in self._free]
        if isinstance(rule, sizes.Same):
            is_mirror = isinstance(rule, sizes.Mirror)
            counted = [place for place in places if is_mirror or self.size(place) is not None]
            size = self.size(self._random.choice([place for place in counted if place not in free] or counted))
            for place in counted:
                self.change(place, size)
            return
        # The first place is mostly a result, and types downstream should follow.
        free.sort(key=lambda place: self._random.random() - 0.5 * (place == places[0]))
        for place in free:
            for size in self._candidates(rule, places, place):
                if holds(rule, [size if other == place else self.size(other) for other in places]):
                    self.change(place, size)
                    return
        if len(free) < 2 or not isinstance(rule, sizes.Product | sizes.SameCount | sizes.Inside):
            raise CannotEditError
        self.change(free[0], 1)
        self._mend(rule, places)

    def _candidates(self, rule: Rule, places: list[Place], place: Place) -> Iterator[Size]:
        first, *rest = known = [self.size(other) for other in places]
        others = [self.size(other) for other in places[1:] if other != place]
        if isinstance(rule, sizes.Inside):
            offset, size, stride = rest
            yield (offset or 0) + max((size or 1) - 1, 0) * (stride or 1) + 1
        elif isinstance(rule, sizes.Reach):
            yield extent_needed(rule.expr, rest)
        elif isinstance(rule, sizes.SameCount):
            cut = sizes.rank(rule.values[0])
            counts = [product(known[:cut]) or 1, product(known[cut:]) or 1]
            yield from ((self.size(place) or 1) * wanted // now for wanted, now in (counts, counts[::-1]))
        elif isinstance(rule, sizes.Sum):
            total = sum(part or 0 for part in others)
            yield from (size for size in (total, (first or 0) - total) if size >= 0)
        else:
            yield product(rest)
            yield -(-(first or 0) // (product(others) or 1))
        yield from (1, 0, None)


def _touched(op: Op) -> list[Value]:
    return [*op.reads, *op.results, *(value for block in op.blocks for value in (*block.arguments, *block.yields))]
