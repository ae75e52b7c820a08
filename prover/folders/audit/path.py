"""One path through an audit: its symbols, and the answers that the folder got about them.

A path always has a model of its answers. A new question is answered by that model, and the other answer is explored
later if the solver finds a model for it too.
"""

import random
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Literal, TypeVar

from prover.algebra import logic
from prover.algebra.terms import Poly, Term, make
from prover.folders.audit.models import Model, ModelFinder, evaluate
from prover.folders.dsl.indices import DimOf, Index
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.symbols import Condition, Run, Runaway, Truth, Undecided, term_of
from prover.folders.dsl.tracing import untraced
from prover.folders.dsl.types import COMMON_TYPES, OPEN_CODES, Type, element_code
from prover.ir.choices import Choices, DeadEnd
from prover.ir.types import INDEX

T = TypeVar("T")
MAX_QUESTIONS = 200

# A `plain` flag holds in the simplest program, and a `rare` one does not.
Role = Literal["size", "count", "offset", "element", "tag", "static", "plain", "rare"]
_BOUNDS = {
    "size": (0, INDEX.highest),
    "count": (INDEX.lowest, INDEX.highest),
    "offset": (INDEX.lowest, INDEX.highest),
    "element": OPEN_CODES,
    "tag": (INDEX.lowest, INDEX.highest),
}


class Path(Run):
    def __init__(
        self, choices: Choices, finder: ModelFinder, looks_past_guards: bool = True, shuffles: bool = False
    ) -> None:
        """If it `shuffles`, the answers to each question are explored in an order of chance."""
        super().__init__()
        self._shuffles = shuffles
        self.choices, self._finder, self._looks_past_guards = choices, finder, looks_past_guards
        self.model: Model = {}
        # All that holds on this path, and the part of it that the folder asked about.
        self.conditions: dict[Term, None] = {}
        self.answers: list[Term] = []
        self._roles: dict[Term, Role] = {}
        self._distinct: list[tuple[Node, Node]] = []
        self._questions = 0
        self.opaque_bodies = 0
        # The codes of the element types that an op computes on.
        self.arithmetic_types: dict[int, None] = {}
        # The dims that a free index may be. The tag of each is the complement of its place here.
        self.dims: list[DimOf] = []
        # The folder asks what defines a free value, and how deep it got if it asked past the limit.
        self.asks_for_producers, self.depth = False, 0

    def flag(self, role: Role) -> Term:
        symbol = make("var", data=f"{role}{len(self._roles)}", bounds=_BOUNDS.get(role))
        self._roles[symbol] = role
        return symbol

    def number(self, role: Role) -> Poly:
        return Poly.of(self.flag(role))

    def decline(self) -> None:
        """The run goes on, without forks, to learn what the replacement would have been."""
        self.is_declined = True
        if not self._looks_past_guards:
            super().decline()

    def assume(self, condition: Term) -> None:
        """Ends the path if the condition cannot hold."""
        if self.is_declined or condition is logic.TRUE:
            return
        self.model = self.fork(condition, lambda: [model for model in [self._model_of(condition)] if model is not None])
        self._learn(condition)

    @untraced
    def answer(self, question: Term) -> bool:
        if question in self.conditions or logic.negate(question) in self.conditions:
            return question in self.conditions
        if not question.variables <= self._roles.keys():
            return super().answer(question)
        self._questions += 1
        if self._questions > MAX_QUESTIONS:
            self.stop(Runaway(f"it asks more than {MAX_QUESTIONS} questions about one instance, the limit"))
        if not self.is_declined:
            self.model = self.fork(question, lambda: self._both_answers(question))
        holds = bool(evaluate(question, self.model))
        self.answers.append(question if holds else logic.negate(question))
        self._learn(self.answers[-1])
        return holds

    def _both_answers(self, question: Term) -> list[Model]:
        other = self._model_of(logic.negate(question) if evaluate(question, self.model) else question)
        return [self.model] if other is None else [self.model, other]

    def choose(self, topic: Hashable, options: Sequence[T]) -> T:
        return options[0] if self.is_declined or len(options) == 1 else self.fork(topic, lambda: options)

    def note_arithmetic(self, element: Type) -> None:
        self.arithmetic_types[element._code.offset] = None
        self.notes.add(f"arithmetic on open element types is on {', '.join(map(str, COMMON_TYPES))}")

    def settle(self, code: Poly) -> int:
        def options() -> list[int]:
            codes = [
                each for each in map(element_code, COMMON_TYPES) if self._model_of(logic.equal(code, each)) is not None
            ]
            return codes or [evaluate(code, self.model)]

        picked = evaluate(code, self.model) if self.is_declined else self.fork(("type", code), options)
        self.assume(logic.equal(code, picked))
        self.note_arithmetic(Type(Poly.of(picked)))
        return picked

    def same_index(self, a: Index, b: Index) -> Truth:
        """A condition and not a fork, so that one question can compare all the entries of two slices."""
        free, other = (a, b) if a._is_free else (b, a)
        if free._is_free and other._is_free:
            have_one_tag = Condition(logic.equal(self._tag(free), self._tag(other)))
            return have_one_tag & (Condition(free._constant) == Condition(other._constant))
        if not free._is_free or not isinstance(other, DimOf):
            return self.identical(a, b)
        source = other.source._resolved
        if source._is_new or any(part is free for part in walk(source)):
            return False
        keys = [(id(dim.source._resolved), dim.position) for dim in self.dims]
        if (key := (id(source), other.position)) not in keys:
            self.dims.append(other)
        is_it = logic.equal(self._tag(free), ~[*keys, key].index(key))
        return Condition(logic.all_of(is_it, logic.negate(free._constant), source._is_shared))

    def _tag(self, index: Index) -> Poly:
        index._tag = self.number("tag") if index._tag is None else index._tag
        return index._tag

    def identical(self, a: Node, b: Node) -> bool:
        free, other = (a, b) if a._is_free else (b, a)
        is_matched, ops = not other._is_new, (a._operation, b._operation)
        if not (a._is_new or b._is_new or None in ops) and ops[0] is not ops[1] and ops[0].name == ops[1].name:
            advice = "name it once in the pattern, or compare the values before asking what defines them"
            self.stop(Undecided(f"whether two matched ops are one op is not explored; {advice}"))
        if free._is_free and isinstance(other, DimOf) and not isinstance(free, Index) and free.element == "index":
            self.stop(Undecided("whether an element is the result of a `dim` is not explored"))
        are_distinct = any({id(x._resolved), id(y._resolved)} == {id(a), id(b)} for x, y in self._distinct)
        if not (free._is_free and is_matched) or are_distinct or any(node is free for node in walk(other)):
            return False
        # Whatever is used under a second name has a second use.
        shared = (node._is_shared for node in (free, other) if not isinstance(node, Index))
        link = logic.all_of(term_of(free._can_be(other)), *shared)

        def options() -> list[Model | None]:
            return [None, *(model for model in [self._model_of(link)] if model is not None)]

        model = None if self.is_declined else self.fork(("identical", link), options)
        if model is None:
            self._distinct.append((a, b))
            return False
        self.model, free._alias = model, other
        self.answers.append(link)
        self._learn(link)
        return True

    def fork(self, topic: Hashable, options: Callable[[], Sequence[T]]) -> T:
        """The options are worked out once, however many paths share this part."""

        def labelled() -> list[tuple[Hashable, T]]:
            found = [(topic, option) for option in options()]
            if self._shuffles:
                random.Random(hash(self.choices.taken)).shuffle(found)
            return found

        try:
            first_topic, picked = self.choices.pick(labelled)
        except (DeadEnd, Undecided) as stop:
            self.stop(stop)
        if first_topic != topic:
            self.stop(Runaway("it does not ask the same questions each time that it runs on the same instance"))
        return picked

    def _model_of(self, condition: Term) -> Model | None:
        return self.model if evaluate(condition, self.model) else self.find([condition])

    def _learn(self, condition: Term) -> None:
        self.conditions |= dict.fromkeys((condition, *logic.conjuncts(condition)))

    def known(self, flag: Term) -> Term:
        """TRUE or FALSE if the path says so outright."""
        if flag in self.conditions or logic.negate(flag) in self.conditions:
            return logic.truth(flag in self.conditions)
        return flag

    def find(self, conditions: Sequence[Term], wishes: Sequence[Term] = ()) -> Model | None:
        model = self._finder.find([*self.conditions, *conditions], list(self._roles), wishes)
        if not all(condition.variables <= self._roles.keys() for condition in conditions):
            # The terms of a proof would slow down each later question.
            self._finder.forget()
        return model

    def fixed_numbers(self, conditions: Sequence[Term]) -> list[Term]:
        """For each symbol that has only one value where the conditions hold, that it has that value."""
        try:
            model = self.find(conditions)
            if model is None:
                return [logic.FALSE]
            numbers = (symbol for symbol, role in self._roles.items() if role in ("size", "count", "offset"))
            fixed = [logic.equal(Poly.of(symbol), model[symbol]) for symbol in numbers]
            while fixed and (other := self.find([*conditions, logic.negate(logic.all_of(*fixed))])) is not None:
                fixed = [equality for equality in fixed if evaluate(equality, other)]
        except Undecided:
            return []
        return fixed

    def simplest(self, conditions: Sequence[Term], static: bool = False) -> Model | None:
        """A model that makes a readable program, with dims that are static or dynamic where they can be."""
        if self.find(conditions) is None:
            return None
        return self.find(conditions, [wish for wish in self._wishes(static) if wish is not logic.TRUE])

    def _wishes(self, static: bool) -> Iterator[Term]:
        def of(*roles: Role) -> list[Term]:
            return [symbol for symbol, role in self._roles.items() if role in roles]

        # The stand-in for an opaque body computes on integers.
        codes = (32, 16, 8, 64) if self.opaque_bodies else tuple(map(element_code, COMMON_TYPES))
        for allowed in dict.fromkeys((codes, codes[:1])):
            yield from (logic.any_of(*(logic.equal(Poly.of(e), code) for code in allowed)) for e in of("element"))
        yield from (logic.at_least(Poly.of(size), 1) for size in of("size", "count"))
        yield from (logic.equal(Poly.of(tag), at) for at, tag in enumerate(of("tag")))
        yield from (*of("plain"), *map(logic.negate, of("rare")))
        yield from (flag if static else logic.negate(flag) for flag in of("static"))
        yield from (logic.at_least(Poly.of(size), 2) for size in of("size", "count") if static)
        for limit in (256, 4, 2):
            yield from (_at_most(number, limit) for number in of("size", "count", "offset"))


def _at_most(number: Term, limit: int) -> Term:
    return logic.in_range(Poly.of(number), Poly.of(limit + 1))
