"""Fills the open sizes of a drawn op with numbers that obey its rules. Plain numbers cost less than odd ones."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from prover.generate.builder import ProgramBuilder
from prover.generate.enumeration import Costed
from prover.generate.slots import OpEntry, Place, can_hold, placed_rules, product
from prover.ir import sizes
from prover.ir.choices import DeadEnd
from prover.ir.ops import Op
from prover.ir.sizes import Axis, Rule
from prover.ir.types import Shape, Size, VectorType

_OFFSETS = ((0, 0), (1, 1), (2, 2))
_SLICE_SIZES = ((1, 0), (2, 0), (0, 2), (3, 2), (4, 2))
_STRIDES = ((1, 0), (2, 2))
_PADDINGS = ((0, 0), (1, 1), (2, 2))
_TILES = ((2, 0), (1, 1), (3, 1), (4, 2))


class Filling:
    def __init__(self, build: ProgramBuilder, op: Op) -> None:
        self._build = build
        self.sizes: dict[Place, Size] = {}
        # For a dim of the main operand that a collapse made, the sizes that went into it.
        self.factors: dict[Place, Shape] = {}
        self.rules = placed_rules([op])
        self._rules_of: defaultdict[Place, list[tuple[Rule, list[Place]]]] = defaultdict(list)
        for rule, places in self.rules:
            for place in places:
                self._rules_of[place].append((rule, places))
        for place in list(self._rules_of):
            if isinstance(place, int):
                self.assign(place, place)

    def assign(self, place: Place, size: Size) -> None:
        if place in self.sizes:
            if self.sizes[place] != size:
                raise DeadEnd
            return
        self.sizes[place] = size
        for rule, places in self._rules_of[place]:
            self._follow(rule, places, size)

    def _follow(self, rule: Rule, places: list[Place], size: Size) -> None:
        known = [self.sizes.get(place) for place in places]
        has_parts = all(place in self.sizes for place in places[1:])
        if isinstance(rule, sizes.Mirror):
            for place in places:
                self.assign(place, size)
        elif isinstance(rule, sizes.Product) and has_parts:
            self.assign(places[0], product(known[1:]))
        elif isinstance(rule, sizes.Sum) and has_parts and None not in known[1:]:
            self.assign(places[0], sum(part or 0 for part in known[1:]))
        elif (isinstance(rule, sizes.Static) and size is None) or not can_hold(rule, known):
            raise DeadEnd

    def complete(self, places: Iterable[Place]) -> None:
        for place in places:
            if place not in self.sizes:
                self._choose(place)

    def _choose(self, place: Place) -> None:
        draw, scope = self._build.draw, self._build.scope
        for rule, places in (found for twin in self.twins(place, sizes.Mirror) for found in self._rules_of[twin]):
            if isinstance(rule, sizes.Product) and places[0] in self.sizes:
                whole, *parts = places
                split = draw.pick(_splits(self.sizes[whole], len(parts), scope.sizes, self.factors.get(whole)))
                for part, size in zip(parts, split, strict=True):
                    self.assign(part, size)
                return
        options = self._options(place)
        if isinstance(place, Axis) and isinstance(place.value.type, VectorType):
            least = min((cost for size, cost in options if size), default=0)
            options = [(size, cost - least) for size, cost in options if size]
        self.assign(place, draw.pick(options))

    def _options(self, place: Place) -> Costed[Size]:
        if literals := self.literals(place):
            return [*literals, (None, 1 + (literals is _STRIDES))]
        implied = next(filter(None, (self._implied(place, *found) for found in self._rules_of[place])), None)
        return [(size, bool(at)) for at, size in enumerate([*implied, None])] if implied else self._build.scope.sizes

    def literals(self, place: Place) -> Costed[int] | None:
        """The usual ones for an entry, by the part that it plays."""
        for rule, places in self._rules_of[place] if isinstance(place, OpEntry) else ():
            if isinstance(rule, sizes.Inside):
                return (_OFFSETS, _SLICE_SIZES, _STRIDES)[places.index(place) - 1]
            if isinstance(rule, sizes.Sum | sizes.Tiles):
                return _PADDINGS if isinstance(rule, sizes.Sum) else _TILES
        return None

    def _implied(self, place: Place, rule: Rule, places: list[Place]) -> list[int]:
        """The static sizes that a rule leaves for a dim, if it leaves few."""
        known = [self.sizes.get(other) for other in places]
        if isinstance(rule, sizes.Same) or (isinstance(rule, sizes.Stretch) and known[0] != 1):
            return [size for size in known if size is not None][:1]
        if isinstance(rule, sizes.Tiles) and (tile := known[2]):
            if place == places[1] and known[0] is not None:
                return [-(-known[0] // tile)]
            if place == places[0] and known[1] is not None:
                # The last tile may be a partial one.
                return [known[1] * tile, known[1] * tile - 1][: 2 if known[1] and tile > 1 else 1]
        return []

    def twins(self, place: Place, kind: type[Rule]) -> list[Place]:
        """The place, and those that a rule of this kind ties to it."""
        return [place, *(twin for rule, places in self._rules_of[place] if isinstance(rule, kind) for twin in places)]


@cache
def _splits(size: Size, parts: int, options: Costed[Size], earlier: Shape | None) -> Costed[Shape]:
    """The plainest way to split a size is free, and so is the way back from a collapse."""
    if parts == 1:
        return [((size,), 0)]
    ways = (tuple(zip(*picked, strict=True)) for picked in itertools.product(options, repeat=parts))
    splits = [(shape, sum(costs)) for shape, costs in ways if product(shape) == size]
    least = min((cost for _, cost in splits), default=0)
    return [(shape, 0 if shape == earlier else cost - least) for shape, cost in splits]
