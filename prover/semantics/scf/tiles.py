"""Makes one fold of a loop whose body is a fold, such as the tiles of a reduction. The steps keep their order."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import NATURAL
from prover.algebra.recurrences import Cell
from prover.algebra.rewrite import close_fold, step_fold
from prover.algebra.substitution import Substitution
from prover.algebra.terms import ONE, ZERO, Node, Poly, Term, fresh, fresh_condition, subterms
from prover.semantics.arith.integers import maximum, minimum
from prover.semantics.scf.iteration import Iteration

_MAX_CASES = 64


@dataclass(frozen=True)
class Nest:
    """The loops of a fold, and its step in terms of them."""

    point: Sequence[Poly]
    step: Sequence[Node]
    inner_sizes: Sequence[Poly] = ()
    # How many positions of the outermost loop one iteration covers, and where they end if that cuts a tile short.
    tile: Poly = ONE
    end: Poly | None = None
    # A number of iterations that is known to reach the end.
    enough: Poly | None = None

    def sizes(self, count: Poly, placed: Callable[[Poly], Poly], facts: Facts) -> list[Poly]:
        """For the first `count` iterations. What was shown of a size holds only if the loop runs, hence the maxima."""
        extent = count * placed(self.tile)
        if self.end is not None:
            extent = placed(self.end) if count == self.enough else minimum(placed(self.end), extent, facts)
        inner_sizes = [maximum(placed(size), ZERO, facts) for size in self.inner_sizes]
        return [count if extent == count else maximum(extent, ZERO, facts), *inner_sizes]


def nest_of(iteration: Iteration, state: Sequence[Cell], step: Sequence[Cell], facts: Facts) -> Nest:
    """`step` follows `state`, which is made of variables."""
    number, inner = iteration.number, _inner_nest(state, step, facts)
    if inner and all(number.atoms[0] not in size.variables for size in inner.inner_sizes[1:]):
        if tiled := _tiled(iteration, inner, facts):
            return tiled
        if number.atoms[0] not in inner.inner_sizes[0].variables:
            return replace(inner, point=[number, *inner.point])
    return Nest([number], [node for cell in step for node in cell])


def _inner_nest(state: Sequence[Cell], step: Sequence[Cell], facts: Facts) -> Nest | None:
    """The loops and the step of the fold that `step` is, if that starts from `state` and uses it in no other way."""
    folds = []
    for value, poison in step:
        if not (atom := value.atom) or atom.op != "fold.value" or Fold(atom.term(0)).end[:2] != [value, poison]:
            return None
        folds.append(_joined(Fold(atom.term(0)), facts))
    sizes, variables = folds[0].sizes, {variable for cell in state for node in cell for variable in node.variables}
    point = [fresh("k", NATURAL) for _ in sizes]
    # Each accumulator has a fold of its own, with those that it reads. They must agree on what they share.
    following: dict[tuple[Node, ...], tuple[Node, ...]] = {}
    for own, fold in zip(state, folds, strict=True):
        uses_state = any(not variables.isdisjoint(node.variables) for node in (*fold.sizes, *fold.step))
        if fold.sizes != sizes or uses_state or fold.start[:2] != own:
            return None
        stepped = step_fold(fold, point, fold.start, facts)
        for at in range(0, len(stepped), 2):
            start, next_ = fold.start[at : at + 2], tuple(stepped[at : at + 2])
            if start not in state or following.setdefault(start, next_) != next_:
                return None
    return Nest(point, [node for own in state for node in following[own]], sizes)


def _joined(second: Fold, facts: Facts) -> Fold:
    """One fold for a chain in which each goes on where the one before it stops, as tiles do after unrolling."""
    if not isinstance(start := second.start[0], Poly) or not start.atom or start.atom.op != "fold.value":
        return second
    if list(second.start) != Fold(start.atom.term(0)).end:
        return second
    first = _joined(Fold(start.atom.term(0)), facts)
    (cut, *others), rest = first.sizes, second.sizes[0]
    if others != second.sizes[1:] or not (facts.nonnegative(cut) and facts.nonnegative(rest)):
        return second
    point = [fresh("k", NATURAL) for _ in first.sizes]
    state = [node for bounds in first.signature.bounds for node in (fresh("acc", bounds), fresh_condition("acc"))]
    if step_fold(first, [point[0] + cut, *point[1:]], state, facts) != step_fold(second, point, state, facts):
        return second
    return close_fold(
        [cut + rest, *others], first.start, [*point, *state], step_fold(first, point, state, facts), facts
    )


def _tiled(iteration: Iteration, inner: Nest, facts: Facts) -> Nest | None:
    """One loop over the positions `number * tile + inner position`, if the iterations cover a range without gaps."""
    number, (within, *others), (size, *other_sizes) = iteration.number, inner.point, inner.inner_sizes
    is_box = number.atoms[0] not in size.variables
    for tile, end in _tilings(iteration, size):
        expected = tile if end is None else minimum(tile, end - tile * number, facts)
        agrees = logic.equal(maximum(size, ZERO, facts), maximum(expected, ZERO, facts))
        if not iteration.shows(logic.all_of(logic.nonnegative(tile), agrees), facts):
            continue
        position = fresh("k", NATURAL)
        # There is a position only if a tile is not empty.
        known = facts.assume(logic.at_least(tile, 1))
        which = quotient(position, tile, known)
        move = Substitution(known, {number.atoms[0]: which, within.atoms[0]: position - which * tile})
        step = list(map(move.node, inner.step))
        if is_box and which.atom in subterms(*step, closed=()):
            return None
        count = iteration.trips.count
        is_enough = end is not None and iteration.shows(logic.at_least(count * tile, end), iteration.outside)
        return Nest([position, *others], step, other_sizes, tile, end, count if is_enough else None)
    return None


def _tilings(iteration: Iteration, size: Poly) -> Iterator[tuple[Poly, Poly | None]]:
    """Guesses at the size of a full tile, and at where the range ends if that cuts a tile short."""
    variable: Term = iteration.number.atoms[0]
    if variable not in size.variables:
        if size.constant is not None or size == iteration.trips.step:
            yield size, None
        return
    for arm in dict.fromkeys(itertools.islice(_cases(size, variable), _MAX_CASES)):
        factor, rest = arm.split(variable)
        if factor.terms and variable not in factor.variables | rest.variables:
            yield -factor, rest


def _cases(size: Poly, variable: Term) -> Iterator[Poly]:
    """The values that a size has, for each way in which its minima and maxima can go."""
    choice = next((atom for atom in size.atoms if atom.op == "ite" and variable in atom.variables), None)
    if choice is None:
        yield size
        return
    for arm in choice.polys:
        yield from _cases(size.replace({choice: arm}), variable)
