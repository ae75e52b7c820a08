"""Finds folders and lemmas, in catalogs and in users' files, and packs them for worker processes."""

import contextlib
import difflib
import functools
import io
import os
import pickle
import runpy
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, cast

import cloudpickle

from prover.folders.dsl.definitions import Rule
from prover.folders.dsl.patterns import RuleError
from prover.folders.match.application import user_location

_CATALOGS = "mlir_prover.catalogs"
_REGISTRY_LOCK = threading.Lock()
_CACHED_FUNCTION = type(functools.cache(len))
_NOT_USERS = {"prover", *sys.stdlib_module_names}


def _rules(namespace: Mapping[str, object]) -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for rule in namespace.values():
        if isinstance(rule, Rule) and found.setdefault(rule.name, rule) is not rule:
            raise RuleError(f"two rules have the name `{rule.name}`", rule._location)
    return found


def catalog() -> dict[str, Rule]:
    """The rules of each module in each package that an installed `mlir_prover.catalogs` entry point names."""
    found: dict[str, Rule] = {}
    for entry in sorted(entry_points(group=_CATALOGS), key=lambda entry: entry.name):
        package = entry.load()
        modules = iter_modules(getattr(package, "__path__", ()), f"{package.__name__}.")
        for module in (package, *(import_module(module.name) for module in modules)):
            found = _rules(found | {f"{module.__name__}.{name}": value for name, value in vars(module).items()})
    return found


def find(rules: Iterable[Rule | str]) -> list[Rule]:
    """A name stands for the catalog's entry."""
    found = []
    for rule in rules:
        if isinstance(rule, str) and rule not in (entries := catalog()):
            close = difflib.get_close_matches(rule, entries, n=1)
            advice = f"did you mean `{close[0]}`?" if close else "see `audit --list`; a file must end in .py"
            raise RuleError(f"the catalog has no entry `{rule}`; {advice}")
        if not isinstance(rule, Rule | str):
            raise RuleError(f"expected a folder, a lemma or a name, not a {type(rule).__name__}")
        found.append(entries[rule] if isinstance(rule, str) else rule)
    return found


def load_file(path: str | os.PathLike[str]) -> dict[str, Rule]:
    """Runs the file. As in a script, the modules beside it can be imported."""
    name = os.fspath(path)
    if not os.path.isfile(name):
        raise RuleError("there is no such file", name)
    sys.path.insert(0, folder := os.path.dirname(os.path.abspath(name)))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            found = _rules(runpy.run_path(name))
    except RuleError as error:
        raise RuleError(error.message, error.location or user_location(error) or name) from None
    except SyntaxError as error:
        raise RuleError(f"it does not import: {error.msg}", f"{error.filename or name}:{error.lineno or 1}") from None
    except (Exception, SystemExit) as error:
        raise RuleError(f"it does not import: {type(error).__name__}: {error}", user_location(error) or name) from None
    finally:
        sys.path.remove(folder)
    if not found:
        raise RuleError("it has no folder or lemma; put @folder(...) from prover.rules on a function", f"{name}:1")
    return found


def ship(rule: Rule) -> bytes:
    return ship_all([rule])[0]


def ship_all(rules: Iterable[Rule]) -> list[bytes]:
    """The user's own modules go along, for a worker may lack them, or hold an older version."""
    own = [module for name, module in list(sys.modules.items()) if _is_users(name, module)]
    with _REGISTRY_LOCK, contextlib.ExitStack() as stack:
        for module in own:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return list(map(_pickled, rules))


def _is_users(name: str, module: object) -> bool:
    if type(module) is not ModuleType or name != module.__name__:
        return False
    file, package = Path(vars(module).get("__file__") or ""), name.partition(".")[0]
    is_installed = package in sys.stdlib_module_names or not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    return file.suffix == ".py" and package != "prover" and not is_installed


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        # Python sends a cached function by its name, which a worker cannot import from a rule file.
        if isinstance(thing, _CACHED_FUNCTION) and thing.__module__.partition(".")[0] not in _NOT_USERS:
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def _cached(function: Callable[..., Any], parameters: Mapping[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(maxsize=cast(int | None, parameters["maxsize"]), typed=parameters["typed"])(function)


class _InFile:
    """Unpickles as the rule, by running its file once more."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def __reduce__(self) -> tuple[Any, ...]:
        settings = {name: value for name, value in vars(self._rule).items() if name not in ("_function", "_pattern")}
        return _from_file, (os.path.abspath(self._rule._function.__globals__["__file__"]), self._rule.name, settings)


_load_once = functools.cache(load_file)


def _from_file(path: str, name: str, settings: Mapping[str, Any]) -> Rule:
    return replace(_load_once(path)[name], **settings)


def _pickled(rule: Rule) -> bytes:
    try:
        _Pickler(stream := io.BytesIO()).dump(rule)
    except Exception as error:
        # A lock, a generator or a dispatch table cannot travel, but the file that makes it can be run there.
        scope = rule._function.__globals__
        if "__file__" in scope and rule.name in _rules(scope):
            return pickle.dumps(_InFile(rule))
        raise RuleError(f"it uses something that cannot be sent to a worker process: {error}", rule._location) from None
    return stream.getvalue()
