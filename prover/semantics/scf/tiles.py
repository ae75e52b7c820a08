"""Makes one fold of a loop whose body is a fold, such as the tiles of a reduction. The steps keep their order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.folds import Fold
from prover.algebra.intervals import NATURAL
from prover.algebra.recurrences import Cell
from prover.algebra.rewrite import step_fold
from prover.algebra.substitution import Substitution
from prover.algebra.terms import ZERO, Node, Poly, Term, fresh, subterms
from prover.semantics.arith.integers import maximum, minimum
from prover.semantics.scf.iteration import Iteration


@dataclass(frozen=True)
class Nest:
    """The loops of a fold, and its step in terms of them."""

    # The size of the outermost loop, for a number of iterations of the loop that this stands for.
    extent: Callable[[Poly, Facts], Poly]
    inner_sizes: Sequence[Poly]
    point: Sequence[Poly]
    step: Sequence[Node]


def nest_of(iteration: Iteration, state: Sequence[Cell], step: Sequence[Cell], facts: Facts) -> Nest:
    """`step` follows `state`, which is made of variables."""
    number = iteration.number
    if inner := _inner_nest(state, step, facts):
        (size, *others), point, nodes = inner
        is_box = number.atoms[0] not in size.variables
        if all(number.atoms[0] not in other.variables for other in others):
            if tiled := _tiled(iteration, Nest(lambda *_: size, others, point, nodes), size, facts):
                return tiled
            # Such a size is known not to be negative only if the loop runs.
            sizes = [maximum(size, ZERO, iteration.outside) for size in (size, *others)]
            if is_box:
                return Nest(lambda count, _: count, sizes, [number, *point], nodes)
    return Nest(lambda count, _: count, (), [number], [node for cell in step for node in cell])


def _inner_nest(
    state: Sequence[Cell], step: Sequence[Cell], facts: Facts
) -> tuple[list[Poly], list[Poly], list[Node]] | None:
    """The sizes, point and step of the fold that `step` is, if that starts from `state` and uses it in no other way."""
    folds = []
    for value, poison in step:
        if not (atom := value.atom) or atom.op != "fold.value" or Fold(atom.term(0)).end[:2] != [value, poison]:
            return None
        folds.append(Fold(atom.term(0)))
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
    return sizes, point, [node for own in state for node in following[own]]


def _tiled(iteration: Iteration, inner: Nest, size: Poly, facts: Facts) -> Nest | None:
    """One loop over the positions `number * tile + inner position`, if the iterations cover a range without gaps."""
    number, (within, *others) = iteration.number, inner.point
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
        sizes = [maximum(other, ZERO, iteration.outside) for other in inner.inner_sizes]
        return Nest(_extent(iteration, tile, end), sizes, [position, *others], step)
    return None


def _extent(iteration: Iteration, tile: Poly, end: Poly | None) -> Callable[[Poly, Facts], Poly]:
    whole = iteration.trips.count
    reaches_end = end is not None and iteration.shows(logic.at_least(whole * tile, end), iteration.outside)

    def extent(count: Poly, facts: Facts) -> Poly:
        if end is None:
            return maximum(count * tile, ZERO, facts)
        return maximum(end if reaches_end and count == whole else minimum(end, count * tile, facts), ZERO, facts)

    return extent


def _tilings(iteration: Iteration, size: Poly) -> Iterator[tuple[Poly, Poly | None]]:
    """Guesses at the size of a full tile, and at where the range ends if that cuts a tile short."""
    variable: Term = iteration.number.atoms[0]
    if variable not in size.variables:
        if size.constant is not None or size == iteration.trips.step:
            yield size, None
        return
    arms = [size, *(arm for term in subterms(size) if term.op == "ite" for arm in term.polys)]
    for arm in dict.fromkeys(arms):
        factor, rest = arm.split(variable)
        if factor.terms and variable not in factor.variables | rest.variables:
            yield -factor, rest
