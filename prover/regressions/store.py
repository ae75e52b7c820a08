"""The folders that hold findings: naming, writing, finding and reading them."""

import itertools
import json
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from prover.ir.source import ReadError
from prover.refinement.batch import read_chunks
from prover.refinement.results import Verdict
from prover.regressions.finding import Finding, from_json

RECORD, BEFORE, AFTER = "finding.json", "before.mlir", "after.mlir"
LOWERED = ("before.lowered.mlir", "after.lowered.mlir")
_NAME_WIDTH = 48
_JSON_WIDTH = 120


@dataclass(frozen=True)
class Stored:
    path: Path
    finding: Finding
    # The programs are still those that were saved.
    is_unedited: bool


def folder_name(finding: Finding) -> str:
    origin = finding.origin
    rule = origin.folder or origin.lemma
    subjects = [rule] if rule else [*origin.flags[:1], finding.function]
    words = (re.sub(r"[^a-z0-9_]+", "-", subject.lower())[:_NAME_WIDTH].strip("-") for subject in subjects if subject)
    return "-".join([*filter(None, words), finding.verdict, finding.fingerprint[:8]])


class Store:
    """Only ever adds whole folders, each with one rename."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # By what they hold and not by their names, since users may rename them.
        self._known = {_stored_id(folder): folder for folder in sorted(root.iterdir(), reverse=True) if _shows(folder)}

    def holding(self, finding: Finding) -> Path | None:
        return self._known.get(finding.fingerprint)

    def add(self, finding: Finding, tests: Mapping[str, str]) -> Path:
        files = {RECORD: _json_text(finding.to_json()) + "\n", BEFORE: finding.before, AFTER: finding.after, **tests}
        files.update(zip(LOWERED, finding.lowered or (), strict=False))
        with tempfile.TemporaryDirectory(prefix=".saving-", dir=self._root) as scratch:
            # The scratch folder itself can be read by its owner alone.
            draft = Path(scratch, "draft")
            draft.mkdir()
            for name, text in files.items():
                if text is not None:
                    (draft / name).write_bytes(text.encode(errors="backslashreplace"))
            self._known[finding.fingerprint] = target = self._publish(draft, finding)
        return target

    def _publish(self, draft: Path, finding: Finding) -> Path:
        attempts = itertools.count(1)
        while True:
            attempt = next(attempts)
            target = self._root / (folder_name(finding) + f"-{attempt}" * (attempt > 1))
            try:
                if not os.path.lexists(target):
                    return draft.rename(target)
            except OSError:
                # Another run may have taken the name just now.
                if not target.exists():
                    raise
            if _stored_id(target) == finding.fingerprint:
                return target


def _shows(path: Path) -> bool:
    return not path.name.startswith(".")


def _stored_id(folder: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        return str(json.loads((folder / RECORD).read_bytes())["id"])
    return None


def _json_text(content: object, indent: str = "") -> str:
    """Whatever fits on a line stays on one, and so does a list of numbers."""
    flat, inner = json.dumps(content), indent + "  "
    if len(inner + flat) > _JSON_WIDTH or not indent:
        if isinstance(content, dict):
            entries = (f"{inner}{json.dumps(name)}: {_json_text(value, inner)}" for name, value in content.items())
            return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
        if isinstance(content, list) and all(isinstance(item, dict) for item in content):
            return "[\n" + ",\n".join(inner + _json_text(item, inner) for item in content) + f"\n{indent}]"
    return flat


def finding_folders(root: Path) -> Iterator[Path]:
    """`root` itself, or those at any depth below it. One that cannot be listed counts, so that its error shows."""
    try:
        entries = sorted(root.iterdir())
    except OSError:
        yield root
        return
    if any(entry.name in (RECORD, BEFORE) for entry in entries):
        yield root
    for entry in entries:
        if _shows(entry) and entry.is_dir() and not (entry.is_symlink() and not (entry / RECORD).exists()):
            yield from finding_folders(entry)


def load(folder: Path) -> Stored:
    """Raises `ReadError`, which names the file."""
    record = folder / RECORD
    try:
        fields = json.loads(record.read_bytes())
        finding = from_json(fields)
    except OSError as error:
        raise ReadError(f"cannot read this file: {error.strerror}", str(record)) from None
    except json.JSONDecodeError as error:
        raise ReadError(f"this is not JSON: {error.msg}", f"{record}:{error.lineno}:{error.colno}") from None
    except (ValueError, RecursionError) as error:
        raise ReadError(f"cannot read this finding: {error}", str(record)) from None
    if finding.origin.lemma is None:
        is_rerun = finding.origin.compiler is not None or finding.origin.folder is not None
        needs_after = finding.verdict is Verdict.REFUTED or (finding.verdict is Verdict.INVALID and not is_rerun)
        after = _program(folder / AFTER) if needs_after or (folder / AFTER).exists() else None
        finding = replace(finding, before=_program(folder / BEFORE), after=after)
    if finding.lower is not None and finding.verdict is Verdict.REFUTED:
        finding = replace(finding, lowered=(_program(folder / LOWERED[0]), _program(folder / LOWERED[1])))
    return Stored(folder, finding, fields.get("id") == finding.fingerprint)


def _program(path: Path) -> str:
    first, *more = read_chunks(path)
    if more or isinstance(first.content, bytes):
        raise ReadError("a stored program must be text, in one chunk", str(path))
    return first.content
