"""A file of known results, so that only new ones fail a run."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from prover.compilers.validate.jobs import Job
from prover.compilers.validate.results import Trial
from prover.ir.files import exists, locked, write_atomically
from prover.refinement.results import Verdict

VERSION = 1
_FORMAT = "mlir-prover baseline"
# An error is a fault of the run, to be mended and not recorded.
_NEVER_RECORDED = {Verdict.PROVED, Verdict.UNCHANGED, Verdict.ERROR}


class BaselineError(Exception):
    pass


@dataclass(frozen=True, order=True)
class Entry:
    # Relative to the baseline. It says which entries a run replaces, and plays no part in matching.
    file: str
    function: str
    flags: tuple[str, ...]
    verdict: str
    digest: str

    @property
    def key(self) -> tuple[object, ...]:
        return self.digest, self.verdict, tuple(flag.lstrip("-") for flag in self.flags)


class Baseline:
    def __init__(self, path: Path) -> None:
        try:
            self.path, self.exists = path, exists(path)
        except OSError as error:
            raise BaselineError(f"{path}: cannot read this baseline: {error.strerror}") from None
        if not path.parent.is_dir():
            raise BaselineError(f"{path}: there is no folder {path.parent} for this baseline")
        self._recorded = self._read() if self.exists else set()
        self._known = {entry.key for entry in self._recorded}
        self._seen: set[Entry] = set()
        self._files: set[str] = set()
        self._incomplete: set[str] = set()

    def knows(self, job: Job, trial: Trial) -> bool:
        """Whether the baseline has this result. The trial is also noted, for `write`."""
        file, result = self._relative(job.file), trial.result
        self._files.add(file)
        if result.verdict is Verdict.ERROR:
            self.note_error(job.file)
        if result.verdict in _NEVER_RECORDED:
            return False
        entry = Entry(file, result.function or "", job.written, result.verdict.value, trial.digest)
        self._seen.add(entry)
        return entry.key in self._known

    def note_error(self, file: str) -> None:
        """What was recorded for this file may not have been looked at, so it stays."""
        self._incomplete.add(self._relative(file))

    @property
    def gone(self) -> set[Entry]:
        """Recorded for files of this run, but no longer found."""
        seen = {entry.key for entry in self._seen}
        return {entry for entry in self._replaced if entry.key not in seen}

    @property
    def _replaced(self) -> set[Entry]:
        return {entry for entry in self._recorded if entry.file in self._files - self._incomplete}

    def write(self) -> int:
        """Replaces the entries of this run's files, all at once. Returns how many the baseline now has."""
        try:
            with locked(self.path):
                # Another run may have written it since this one began.
                self._recorded = self._read() if exists(self.path) else set()
                entries = sorted(self._recorded - self._replaced | self._seen)
                lines = ",\n".join(f"  {json.dumps(asdict(entry))}" for entry in entries)
                text = f'{{"format": "{_FORMAT}", "version": {VERSION}, "known": [\n{lines}\n]}}\n'
                write_atomically(self.path, text)
        except OSError as error:
            raise BaselineError(f"{self.path}: cannot write this baseline: {error.strerror}") from None
        return len(entries)

    def _relative(self, file: str) -> str:
        return file if file == "<stdin>" else Path(os.path.relpath(file, self.path.absolute().parent)).as_posix()

    def _read(self) -> set[Entry]:
        try:
            content = json.loads(self.path.read_bytes())
            if content["format"] != _FORMAT:
                raise ValueError("its `format` is another")
            if content["version"] != VERSION:
                raise BaselineError(
                    f"{self.path}: this baseline has version {content['version']}, and this release reads {VERSION}"
                )
            return {
                Entry(
                    str(entry["file"]),
                    str(entry["function"]),
                    tuple(map(str, entry["flags"])),
                    str(entry["verdict"]),
                    str(entry["digest"]),
                )
                for entry in content["known"]
            }
        except OSError as error:
            raise BaselineError(f"{self.path}: cannot read this baseline: {error.strerror}") from None
        except KeyError as error:
            raise BaselineError(f"{self.path}: this is not a baseline: it lacks the field {error}") from None
        except (ValueError, TypeError, RecursionError) as error:
            raise BaselineError(f"{self.path}: this is not a baseline: {error}") from None
