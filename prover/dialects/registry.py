"""Finds the description of an op by its name. A dialect is imported when its first op is met, to start up quickly."""

import pkgutil
from functools import cache
from importlib import import_module

from prover import dialects
from prover.ir.description import BY_CLASS, BY_NAME, Description


@cache
def _load(dialect: str = "") -> None:
    """Imports the descriptions of one dialect, or with no name those of all."""
    for module in pkgutil.iter_modules(dialects.__path__):
        if dialect in ("", module.name):
            package = import_module(f"{dialects.__name__}.{module.name}")
            for inner in pkgutil.iter_modules(getattr(package, "__path__", [])):
                import_module(f"{package.__name__}.{inner.name}")


@cache
def description_of(name: str) -> Description | None:
    dialect = name.partition(".")[0]
    for where in (dialect, "arith", ""):
        _load(where)
        if found := BY_NAME.get(name) or BY_NAME.get(f"{dialect}.*"):
            return found
    return None


def all_descriptions() -> list[Description]:
    """Every description, in an order that does not depend on what was imported first."""
    _load()
    return sorted(BY_CLASS.values(), key=lambda description: description.names)
