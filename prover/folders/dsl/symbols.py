"""Conditions and numbers that may be symbols, and the run of a folder that answers questions about them.

A folder sees these classes whether it is audited or applied, so it cannot tell a symbol from a known value.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, NoReturn, TypeVar

from prover.algebra import logic
from prover.algebra.division import quotient
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, Term

T = TypeVar("T")


class Stop(BaseException):
    """Ends the run of a folder. Not an `Exception`, so that the folder's own handlers let it through."""


class Declined(Stop):
    pass


class Undecided(Stop):
    """Nothing can be said about this instance; the message says why."""


class Runaway(Undecided):
    """The folder passed a limit, and would on other instances too."""


class Run:
    """One run of a folder on a program, where everything is known."""

    def __init__(self) -> None:
        self.is_declined = False
        # Raised again after the run, in case the folder swallowed it.
        self.stopped_by: BaseException | None = None
        # The file and number of each line of the user's functions that ran, and of those that a guard let it reach.
        self.lines: set[tuple[str, int]] = set()
        self.reached: set[tuple[str, int]] = set()
        # What an audit fixes because of what the folder asks.
        self.notes: set[str] = set()

    def stop(self, cause: BaseException) -> NoReturn:
        self.stopped_by = self.stopped_by or cause
        raise cause

    def decline(self) -> None:
        self.is_declined = True
        self.stop(Declined())

    def answer(self, question: Term) -> bool:
        self.stop(Undecided("it uses a value from another of its runs"))

    def choose(self, topic: Hashable, options: Sequence[T]) -> T:
        """On a program there is one option. An audit tries each."""
        return options[0]

    def settle(self, code: Poly) -> int:
        """The code of one element type that the symbol may be."""
        self.stop(Undecided("it uses a type from another of its runs"))

    def identical(self, a: Any, b: Any) -> bool:
        """Of two values that are not known to be one, or to be two."""
        return False

    def same_index(self, a: Any, b: Any) -> "Truth":
        return False


CURRENT_RUN: ContextVar[Run] = ContextVar("run")


def current_run() -> Run:
    return CURRENT_RUN.get(None) or Run()


def refuse(operation: str, advice: str = "compare it with `==` or `<` instead") -> NoReturn:
    current_run().stop(
        Undecided(f"{operation} would fix what the audit must leave open; {advice}, so that both answers are explored")
    )


class Symbolic:
    """Hashing or printing would let a guard learn a value without a fork."""

    __slots__ = ()

    def __hash__(self) -> int:
        refuse(f"hashing a {type(self).__name__}, as a set or dict does,")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __str__(self) -> str:
        return repr(self) if CURRENT_RUN.get(None) is None else refuse(f"making text of a {type(self).__name__}")


class Condition(Symbolic):
    """Like a `bool`. `if`, `and`, `or` and `not` fork the audit; `&`, `|` and `~` do not."""

    __slots__ = ("_term",)

    def __init__(self, term: Term) -> None:
        self._term = term

    @staticmethod
    def _of(truth: "Truth") -> "Condition":
        return Condition(term_of(truth))

    def __bool__(self) -> bool:
        return self._term is logic.TRUE or (self._term is not logic.FALSE and current_run().answer(self._term))

    def __and__(self, other: "Truth") -> "Condition":
        return Condition(logic.all_of(self._term, term_of(other)))

    def __or__(self, other: "Truth") -> "Condition":
        return Condition(logic.any_of(self._term, term_of(other)))

    def __invert__(self) -> "Condition":
        return Condition(logic.negate(self._term))

    def __eq__(self, other: "Truth") -> "Condition":  # type: ignore[override]
        return Condition(logic.either(self._term, term_of(other), logic.negate(term_of(other))))

    def __ne__(self, other: "Truth") -> "Condition":  # type: ignore[override]
        return ~(self == other)

    def __add__(self, other: "Number | Condition | int") -> "Number":
        return Number(poly_of(self) + poly_of(other))

    __rand__, __ror__, __radd__, __hash__ = __and__, __or__, __add__, Symbolic.__hash__


Truth = Condition | bool


def term_of(truth: Truth) -> Term:
    return truth._term if isinstance(truth, Condition) else logic.truth(bool(truth))


def every(truths: Iterable[Truth]) -> Condition:
    """Like `all`, but it does not fork."""
    return Condition(logic.all_of(*map(term_of, truths)))


def some(truths: Iterable[Truth]) -> Condition:
    """Like `any`, but it does not fork."""
    return Condition(logic.any_of(*map(term_of, truths)))


def require(condition: Truth | Iterable[Truth]) -> None:
    """The guard of a folder, or a premise of a lemma. Given several conditions, it requires each."""
    if isinstance(condition, tuple):
        raise TypeError("a tuple is neither one condition nor several; use `len(...) > 0`, or a generator")
    run = current_run()
    whole = every(condition) if isinstance(condition, Iterable) else condition
    if not run.is_declined and not whole:
        run.decline()


def poly_of(number: "Number | Condition | int") -> Poly:
    if isinstance(number, Condition):
        return logic.ite(number._term, 1, 0)
    if not isinstance(number, Number | int):
        raise TypeError(f"expected a number, not a {type(number).__name__}; a Dim has `.size`, and an Index `.value`")
    return number._poly if isinstance(number, Number) else Poly.of(int(number))


class Number(Symbolic):
    """Like an `int` that is known at compile time."""

    __slots__ = ("_poly",)

    def __init__(self, poly: Poly) -> None:
        self._poly = poly

    def __add__(self, other: "Number | int") -> "Number":
        return Number(self._poly + poly_of(other)) if _is_number(other) else NotImplemented

    def __mul__(self, other: "Number | int") -> "Number":
        return Number(self._poly * poly_of(other)) if _is_number(other) else NotImplemented

    def __neg__(self) -> "Number":
        return Number(-self._poly)

    def __sub__(self, other: "Number | int") -> "Number":
        return Number(self._poly - poly_of(other)) if _is_number(other) else NotImplemented

    def __rsub__(self, other: int) -> "Number":
        return -self + other

    def __floordiv__(self, other: "Number | int") -> "Number":
        if not _is_number(other):
            return NotImplemented
        divisor = Number(poly_of(other))
        if divisor == 0:
            raise ZeroDivisionError("integer division or modulo by zero")
        sign = 1 if divisor > 0 else -1
        return Number(quotient(self._poly * sign, divisor._poly * sign, Facts()))

    def __rfloordiv__(self, other: int) -> "Number":
        return Number(poly_of(other)) // self

    def __mod__(self, other: "Number | int") -> "Number":
        return self - self // other * other if _is_number(other) else NotImplemented

    def __rmod__(self, other: int) -> "Number":
        return Number(poly_of(other)) % self

    def __eq__(self, other: "Number | int") -> Condition:  # type: ignore[override]
        return Condition(logic.equal(self._poly, poly_of(other))) if _is_number(other) else NotImplemented

    def __ne__(self, other: "Number | int") -> Condition:  # type: ignore[override]
        return ~(self == other) if _is_number(other) else NotImplemented

    def __lt__(self, other: "Number | int") -> Condition:
        return Condition(logic.less(self._poly, poly_of(other)))

    def __ge__(self, other: "Number | int") -> Condition:
        return ~(self < other)

    def __gt__(self, other: "Number | int") -> Condition:
        return Condition(logic.less(poly_of(other), self._poly))

    def __le__(self, other: "Number | int") -> Condition:
        return ~(self > other)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __index__(self) -> int:
        known = self._poly.constant
        return refuse("taking a size as an `int`, as `int()`, `range()` and indexing do,") if known is None else known

    __radd__, __rmul__, __hash__ = __add__, __mul__, Symbolic.__hash__


def _is_number(other: object) -> bool:
    return isinstance(other, Number | Condition | int)
