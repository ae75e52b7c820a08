"""A folder runs under a line tracer, which halves the speed of all that it calls."""

import functools
import sys
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def untraced(function: Callable[P, T]) -> Callable[P, T]:
    """For costly functions that never call the user's code."""

    @functools.wraps(function)
    def call(*positional: P.args, **named: P.kwargs) -> T:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            return function(*positional, **named)
        finally:
            sys.settrace(tracer)

    return call
