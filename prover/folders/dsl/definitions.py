"""The decorators that make folders and lemmas."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import GENERIC, Structured
from prover.dialects.tensor.builders import Empty
from prover.dialects.tensor.reshapes import Cast, Regrouping
from prover.dialects.tensor.slices import Slice
from prover.folders.bounds import Bounds
from prover.folders.dsl.patterns import Form, Pattern, RuleError, parse_pattern
from prover.folders.dsl.signatures import described
from prover.refinement.results import Verdict

_RESHAPES, _SLICES_AND_LOOPS, _OTHERS = Bounds(4, 2), Bounds(2, 2), Bounds(1, 1)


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
    def _parts(self) -> list[Pattern]:
        return [part for part in self._pattern.walk() if part.op] if self._pattern else []

    @property
    def _counts_inputs(self) -> bool:
        return any(map(counts_inputs, self._parts))

    @property
    def _has_any_generic(self) -> bool:
        return any((part.op, part.form) == (GENERIC, Form.ANY) for part in self._parts)

    @property
    def _floor(self) -> Bounds:
        """What an audit covers whatever it costs."""
        least = min((_floor(part) for part in self._parts), default=_RESHAPES)
        inputs = least.inputs if self._counts_inputs else _RESHAPES.inputs
        return Bounds(
            least.rank if self._max_rank is None else self._max_rank,
            inputs if self._max_inputs is None else self._max_inputs,
        )

    @property
    def _fixes(self) -> str:
        """The structure that neither the pattern's text nor the bounds show."""
        limits = (limit for part in self._parts for limit in fixed_structure(part).split("; "))
        return "; ".join(dict.fromkeys(filter(None, limits)))


def counts_inputs(part: Pattern) -> bool:
    """Whether the number of the op's operands is left to the bounds."""
    return (part.op, part.form) == (GENERIC, Form.ANY) or any(each.has_others for each in part.operands.values())


def _floor(part: Pattern) -> Bounds:
    op_class = described(part.op).op_class
    if issubclass(op_class, Slice) or (op_class is Structured and part.form is not Form.ANY):
        return _SLICES_AND_LOOPS
    if part.op.startswith("vector."):
        return Bounds(3, _OTHERS.inputs)
    is_cheap = issubclass(op_class, Regrouping | Cast | Empty | Constant) or part.form is Form.CONSTANT_POSITION
    return _RESHAPES if is_cheap else _OTHERS


def fixed_structure(part: Pattern) -> str:
    if part.form is Form.CONSTANT_POSITION:
        return "the position of a dim is a constant in range"
    if part.form is not Form.ANY:
        return "linalg ops have one result, tensor operands, and projected permutations as maps"
    if part.op == GENERIC:
        return (
            "the maps of a linalg.generic are projected permutations, but for one map in which one subscript "
            "repeats a loop, is 0 or adds two loops; each of its results after the first counts as an input, and "
            "its outputs have one map or are each written once; a simple generic has one result, tensor operands "
            "and projected permutations alone"
        )
    never_drawn = getattr(described(part.op).op_class, "never_drawn", "")
    return never_drawn + "; memrefs are ranked and in the default memory space" * part.op.startswith("memref.")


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


def lemma(*, expected: str = "proved", max_rank: int = _RESHAPES.rank) -> Callable[[Callable[..., Any]], Rule]:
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
