"""Lets a long task say how far it is. What a worker says is said again in the process that gave it the task."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], object]] = []


def report(stage: str) -> None:
    for listener in _listeners:
        listener(stage)


@contextmanager
def listening(listener: Callable[[str], object]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
