"""The decorators that make folders and lemmas."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prover.folders.bounds import Bounds
from prover.folders.dsl.patterns import LINALG, Pattern, RuleError, parse_pattern
from prover.refinement.results import Verdict

_RESHAPE_RANK, _OTHER_RANK = 4, 2


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A folder or a lemma."""

    _function: Callable[..., Any]
    # None for a lemma.
    _pattern: Pattern | None
    _expected: Verdict
    # Where one is None, an audit goes as far as its budget of work lasts.
    _max_rank: int | None
    _max_inputs: int | None = None
    _by_default: bool = True
    _is_proof_guarded: bool = False
    # A line that runs first, with the function's parameters in scope: a repair on trial.
    _added_guard: str = ""

    @property
    def name(self) -> str:
        return self._function.__name__.replace("_", "-")

    @property
    def _location(self) -> str:
        code = self._function.__code__
        return f"{self._function.__globals__.get('__file__', code.co_filename)}:{code.co_firstlineno}"

    @property
    def _parameters(self) -> tuple[str, ...]:
        code = self._function.__code__
        return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

    @property
    def _counts_inputs(self) -> bool:
        return any(part.has_other_inputs for part in self._pattern.walk()) if self._pattern else False

    @property
    def _floor(self) -> Bounds:
        """What an audit covers whatever it costs."""
        kinds = {part.kind for part in self._pattern.walk()} if self._pattern else set()
        rank = _RESHAPE_RANK if kinds.isdisjoint((*LINALG, "extract_slice", "insert_slice")) else _OTHER_RANK
        return Bounds(
            rank if self._max_rank is None else self._max_rank, 2 if self._max_inputs is None else self._max_inputs
        )

    @property
    def _fixes(self) -> str:
        """The structure that neither the pattern's text nor the rank shows."""
        parts = list(self._pattern.walk()) if self._pattern else []
        fixed = []
        if any(part.kind in LINALG for part in parts):
            fixed.append("linalg ops have one result, tensor operands, and projected permutations as maps")
        if any(part.kind == "dim" for part in parts):
            fixed.append("the position of a dim is a constant in range")
        return "; ".join(fixed)


def folder(
    pattern: str,
    *,
    expected: str = "proved",
    max_rank: int | None = None,
    max_inputs: int | None = None,
    by_default: bool = True,
    proof_guarded: bool = False,
) -> Callable[[Callable[..., Any]], Rule]:
    """Makes a folder of a function. Its parameters are names from the pattern, and it returns the replacement."""
    if not isinstance(pattern, str):
        raise RuleError('a folder needs a pattern, as in @folder("op = cast(x)")')

    def decorate(function: Callable[..., Any]) -> Rule:
        parsed = parse_pattern(pattern, _checked(function).__globals__)
        rule = Rule(
            _function=function,
            _pattern=parsed,
            _expected=_verdict(expected),
            _max_rank=_count("max_rank", max_rank),
            _max_inputs=_count("max_inputs", max_inputs),
            _by_default=by_default,
            _is_proof_guarded=proof_guarded,
        )
        if unbound := set(rule._parameters) - parsed.names:
            bound = ", ".join(sorted(parsed.names))
            raise RuleError(f"`{min(unbound)}` is unbound: the pattern binds only {bound}", rule._location)
        return rule

    return decorate


def lemma(*, expected: str = "proved", max_rank: int = _RESHAPE_RANK) -> Callable[[Callable[..., Any]], Rule]:
    """Makes a lemma of a function. It takes a `Pick`, states its premises with `require`, and returns its claim."""

    def decorate(function: Callable[..., Any]) -> Rule:
        rule = Rule(
            _function=_checked(function),
            _pattern=None,
            _expected=_verdict(expected),
            _max_rank=_count("max_rank", max_rank),
        )
        if len(rule._parameters) != 1:
            raise RuleError("a lemma has one parameter, the Pick that gives it shapes", rule._location)
        return rule

    return decorate


def _checked(function: Callable[..., Any]) -> Callable[..., Any]:
    if not inspect.isfunction(function):
        raise RuleError("only a plain function can be a folder or a lemma")
    return function


def _verdict(name: str) -> Verdict:
    if name not in list(Verdict):
        raise RuleError(f'`expected` must be a verdict, such as "refuted", not {name!r}')
    return Verdict(name)


def _count(what: str, count: int | None) -> int | None:
    if count is not None and (not isinstance(count, int) or count < 0):
        raise RuleError(f"`{what}` must be a whole number from 0 up")
    return count
