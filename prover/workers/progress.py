"""Lets a long task say how far it is."""


def report(text: str) -> None:
    pass
