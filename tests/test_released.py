"""What released versions offered, and must go on offering. `released/` has what each of them said of itself."""

import dataclasses
import enum
import inspect
import json
from pathlib import Path

import click
import pytest

import prover
import prover.rules
from prover.cli.main import main
from tests.stored import ROOT, command

RELEASED = Path(__file__).parent / "released"


def _parameters(function):
    """Each with its place, if a caller can rely on that, and with whether it may be left out."""
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"({parameter.name} at {at})"
        yield f"({parameter.name})"
        if parameter.default is not parameter.empty:
            yield f"({parameter.name} is optional)"


def _parts(thing):
    if isinstance(thing, enum.EnumMeta):
        return [f".{member.name} = {member.value}" for member in thing]
    if inspect.isclass(thing):
        fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        return [f".{name}" for name in (*fields, *dir(thing)) if not name.startswith("_")]
    return list(_parameters(thing)) if inspect.isfunction(thing) else []


def surface():
    for module in (prover, prover.rules):
        for name in module.__all__:
            yield from (f"{module.__name__}.{name}{part}" for part in ["", *_parts(getattr(module, name))])
    context = click.Context(main)
    for name in main.list_commands(context):
        options = (one for one in main.get_command(context, name).params if isinstance(one, click.Option))
        yield from (f"{name} {flag}" for option in options for flag in (*option.opts, *option.secondary_opts))


@pytest.mark.parametrize("release", sorted(RELEASED.glob("*.txt")), ids=lambda path: path.stem)
def test_every_name_argument_and_flag_is_still_there(release):
    assert set(release.read_text().splitlines()) - set(surface()) == set()


def _fields(json_):
    if isinstance(json_, list):
        return {field for entry in json_ for field in _fields(entry)}
    entries = json_.items() if isinstance(json_, dict) else ()
    return {f".{name}{rest}" for name, content in entries for rest in ("", *_fields(content))}


@pytest.mark.parametrize("run", json.loads((RELEASED / "runs.json").read_text()), ids=lambda run: run["words"][0])
def test_a_command_still_gives_its_fields_and_its_status(run, monkeypatch):
    monkeypatch.chdir(ROOT)
    now = command(*run["words"])
    assert now.exit_code == run["status"]
    assert set(run["fields"]) <= _fields([json.loads(line) for line in now.stdout.splitlines()])
