"""Runs the user's function once, within limits, and says how that ended."""

import functools
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any

from prover.folders.dsl.building import as_node
from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.indices import DimOf
from prover.folders.dsl.nodes import Node, walk
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.symbols import CURRENT_RUN, Declined, Run, Runaway, Stop, Undecided, every, require, some
from prover.folders.dsl.values import Value, as_value
from prover.ir.choices import DeadEnd

MAX_LINES = 100_000
# What a repair may use besides the parameters.
GUARD_SCOPE = {"require": require, "every": every, "some": some}


@dataclass(frozen=True)
class Match:
    root: Node
    bindings: dict[str, Node]

    @property
    def results(self) -> list[Node]:
        """Of the op that is replaced."""
        return [self.root] if self.root._operation is None else list(self.root._operation._results)


# Each result, and what takes its place. That is None for one that must have no use.
Replacement = list[tuple[Node, Node | None]]


@dataclass(frozen=True)
class Crash:
    message: str
    location: str


@dataclass(frozen=True)
class Application:
    """In an audit a run goes on past a failed guard, so a declined one may still have its `value`."""

    is_declined: bool
    value: Any = None
    crash: Crash | None = None


def apply_folder(rule: Rule, match: Match, run: Run) -> Application:
    def call() -> Replacement | None:
        arguments = {name: match.bindings[name] for name in rule._parameters}
        if rule._added_guard:
            exec(rule._added_guard, GUARD_SCOPE | arguments)
        result = rule._function(**arguments)
        return None if result is None or result is match.root else _checked_replacement(result, match.results)

    return invoke(rule, call, run)


def _checked_replacement(result: Any, roots: list[Node]) -> Replacement:
    if len(roots) > 1 and isinstance(result, Value) and result._is_new:
        result = result.results
    given = result if isinstance(result, list | tuple) else [result]
    if len(given) != len(roots):
        raise TypeError(f"the op has {len(roots)} results, and the folder gives {len(given)}")
    if any(value is None and root.is_used for root, value in zip(roots, given, strict=True)):
        raise ValueError("the replacement leaves out a result that is used")
    new = [
        value if value is None else as_value(value) if isinstance(root, Value) else as_node(value)
        for root, value in zip(roots, given, strict=True)
    ]
    nodes, old = [node for node in new if node is not None], set(map(id, roots))
    # A static dim needs only the type of its source.
    users = (part for part in walk(*nodes, only_new=True) if part._is_new)
    uses = (part for part in users if any(id(used._resolved) in old for used in part._parts))
    if any(id(node._resolved) in old for node in nodes) or any(
        not (isinstance(use, DimOf) and use.is_static) for use in uses
    ):
        raise ValueError("the replacement uses the result of the op that it replaces")
    return list(zip(roots, new, strict=True))


def invoke(rule: Rule, call: Callable[[], Any], run: Run) -> Application:
    """Raises `Undecided`, `DeadEnd` or `RuleError`. A result of None declines."""
    token, tracer = CURRENT_RUN.set(run), sys.gettrace()
    value = None
    raised: BaseException | None = None
    sys.settrace(_line_tracer(rule, run))
    try:
        value = call()
    except (Exception, Stop, DeadEnd, SystemExit) as error:
        raised = error
    finally:
        sys.settrace(tracer)
        CURRENT_RUN.reset(token)
    raised = run.stopped_by or raised
    if isinstance(raised, DeadEnd):
        raise raised
    if run.is_declined or isinstance(raised, Declined):
        return Application(True, None if raised else value)
    if raised is None:
        return Application(value is None, value)
    location = user_location(raised) or rule._location
    if isinstance(raised, Undecided):
        raise type(raised)(f"{location}: {raised}")
    if type(raised) is NameError:
        raise RuleError(f"`{raised.name}` is unbound: it is neither a parameter nor defined in the file", location)
    return Application(False, crash=Crash(f"{type(raised).__name__}: {raised}", location))


def _is_users(frame: FrameType) -> bool:
    return _is_users_module(str(frame.f_globals.get("__name__")))


@functools.cache
def _is_users_module(name: str) -> bool:
    package = name.partition(".")[0]
    return package not in ("prover", "z3") and package not in sys.stdlib_module_names


def user_location(error: BaseException) -> str | None:
    frames = [(frame.f_globals, line) for frame, line in traceback.walk_tb(error.__traceback__) if _is_users(frame)]
    # Code loses the name of its file on the way to a worker, and its globals do not.
    places = [f"{scope['__file__']}:{line}" for scope, line in frames if "__file__" in scope]
    return places[-1] if places else None


def _line_tracer(rule: Rule, run: Run) -> Callable[..., Any]:
    """Counting lines, unlike a clock, stops an endless guard at the same place on every machine."""
    count, home = 0, os.path.dirname(rule._location)

    def on_line(frame: FrameType, event: str, argument: object) -> Callable[..., Any]:
        nonlocal count
        count += 1
        if count > MAX_LINES:
            run.stop(Runaway(f"it ran more than {MAX_LINES:,} lines on one instance, the limit; does it end?"))
        if not run.is_declined:
            run.reached.add((frame.f_globals.get("__file__", ""), frame.f_lineno))
        return on_line

    def on_call(frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        # This runs for each call inside the prover too.
        if not _is_users_module(frame.f_globals.get("__name__") or ""):
            return None
        file = frame.f_globals.get("__file__")
        if file and not run.is_declined and os.path.dirname(file) == home:
            run.lines |= _lines_of(file, frame.f_code)
        return on_line(frame, event, argument)

    return on_call


@functools.cache
def _lines_of(file: str, code: CodeType) -> frozenset[tuple[str, int]]:
    inner = (_lines_of(file, constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return frozenset((file, line) for *_, line in code.co_lines() if line).union(*inner)
