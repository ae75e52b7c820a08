"""A finding of any command, and its form in `finding.json`."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any

from prover.compilers.validate.results import FAULTS, digest
from prover.ir.assumptions import IndexOverflow, Legality
from prover.refinement.results import Argument, Counterexample, Result, Verdict

FORMAT_VERSION = 1


class CannotSaveError(OSError):
    """A worker passes the message of an `OSError` on as it is."""


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What made the rewrite. These are only names: nothing is ever loaded or run because a stored one says so."""

    folder: str | None = None
    lemma: str | None = None
    # The file that defines the folder or lemma, if the catalog does not.
    rules: str | None = None
    compiler: str | None = None
    # Those of the compiler, or those that the user gave for the pass under test.
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Finding:
    verdict: Verdict
    reason: str
    origin: Origin = Origin()
    before: str | None = None
    after: str | None = None
    # None where a whole module failed.
    function: str | None = None
    counterexample: Counterexample | None = None
    # The iteration of a body at which AFTER is undefined.
    iteration: tuple[int, ...] | None = None
    # What each side returns on the counterexample, as JSON.
    results: dict[str, Any] | None = None
    # What breaks a lemma, as JSON.
    picks: Any = None
    # The options under which this is a fault.
    legality: Legality = Legality()  # noqa: RUF009
    # What `--lower` was given, and what it made of BEFORE and AFTER.
    lower: str | None = None
    lowered: tuple[str, str] | None = None

    @property
    def as_judged(self) -> "Finding":
        """The finding with the programs that its counterexample is about: the lowered ones, if it has them."""
        return replace(self, before=self.lowered[0], after=self.lowered[1]) if self.lowered else self

    @property
    def fingerprint(self) -> str:
        """A digest of the fault alone. Another input, message or compiler version does not make another finding."""
        origin, programs = self.origin, (text and digest(text) for text in (self.before, self.after))
        parts = [self.verdict, self.function, origin.folder, origin.lemma, origin.flags, *programs, self.picks]
        parts += [self.lower] * (self.lower is not None)
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        result = Result(chunk=0, function=None, verdict=self.verdict, reason="", counterexample=self.counterexample)
        fields = {
            "format_version": FORMAT_VERSION,
            "id": self.fingerprint,
            "verdict": self.verdict.value,
            "reason": self.reason,
            "function": self.function,
            "folder": self.origin.folder,
            "lemma": self.origin.lemma,
            "rules": self.origin.rules,
            "compiler": self.origin.compiler,
            "flags": list(self.origin.flags) or None,
            "options": _options_json(self.legality) | ({} if self.lower is None else {"lower": self.lower}) or None,
            "counterexample": result.to_json()["counterexample"],
            "iteration": self.iteration and list(self.iteration),
            "results": self.results,
            "picks": self.picks,
        }
        return {name: content for name, content in fields.items() if content is not None}


def _options_json(legality: Legality) -> dict[str, object]:
    """The options that are not at their default."""
    overflow = legality.index_overflow is not IndexOverflow.INTRODUCED and legality.index_overflow.value
    options = {"assume_nonempty": legality.nonempty, "assume_reassoc": legality.reassoc, "index_overflow": overflow}
    return {name: value for name, value in options.items() if value}


def _legality(options: dict[str, Any]) -> Legality:
    if unknown := set(options) - {"assume_nonempty", "assume_reassoc", "index_overflow", "lower"}:
        raise ValueError(f"this release has no option `{min(unknown)}`; upgrade it")
    if (overflow := options.get("index_overflow", IndexOverflow.INTRODUCED)) not in list(IndexOverflow):
        raise ValueError(f"`index_overflow` must be one of {', '.join(IndexOverflow)}")
    nonempty, reassoc = (bool(_field(options, name, bool | None)) for name in ("assume_nonempty", "assume_reassoc"))
    return Legality(nonempty, reassoc, IndexOverflow(overflow))


def finding_of(result: Result, origin: Origin, before: str, after: str | None) -> Finding:
    iteration = re.match(r"AFTER is undefined at iteration \[([\d, ]+)\]", result.reason)
    return Finding(
        verdict=result.verdict,
        reason=result.reason,
        origin=origin,
        before=before,
        after=after,
        function=result.function,
        counterexample=result.counterexample,
        iteration=tuple(map(int, iteration[1].split(","))) if iteration else None,
    )


def from_json(fields: object) -> Finding:
    """Reads a `finding.json`, which has no programs. Raises `ValueError`, whose message says what is wrong."""
    version = _field(fields, "format_version", int)
    if version > FORMAT_VERSION:
        raise ValueError(f"it has format version {version}, and this release reads up to {FORMAT_VERSION}; upgrade it")
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    if (verdict := _field(fields, "verdict", str)) not in FAULTS:
        raise ValueError(f"`verdict` must be one of {', '.join(FAULTS)}")
    names = {name: _field(fields, name, str | None) for name in ("folder", "lemma", "rules", "compiler")}
    has_input = verdict == Verdict.REFUTED and names["lemma"] is None
    return Finding(
        verdict=Verdict(verdict),
        reason=_field(fields, "reason", str),
        origin=Origin(**names, flags=_items(fields, "flags", str, is_optional=True) or ()),
        function=_field(fields, "function", str if has_input else str | None),
        counterexample=_counterexample(_field(fields, "counterexample", dict)) if has_input else None,
        iteration=_items(fields, "iteration", int, is_optional=True),
        results=_field(fields, "results", dict) if has_input else None,
        picks=None if names["lemma"] is None else list(map(_pick, _items(fields, "picks", dict))),
        legality=_legality(_field(fields, "options", dict | None) or {}),
        lower=_field(_field(fields, "options", dict | None) or {}, "lower", str | None),
    )


def _field(fields: object, name: str, kind: Any) -> Any:
    if not isinstance(fields, dict):
        raise ValueError(f"an object with `{name}` is expected")
    if not isinstance(fields.get(name), kind):
        raise ValueError(f"`{name}` {'has the wrong type' if name in fields else 'is missing'}")
    return fields.get(name)


def _items(fields: object, name: str, kind: Any, is_optional: bool = False) -> Any:
    items = _field(fields, name, list | None if is_optional else list)
    if not all(isinstance(item, kind) for item in items or ()):
        raise ValueError(f"`{name}` has an entry of the wrong type")
    return None if items is None else tuple(items)


def _pick(fields: dict[str, Any]) -> dict[str, Any]:
    kinds = {"shape": int | None, "sizes": int, "groups": list}
    if len(fields) != 1 or (kind := next(iter(fields))) not in kinds:
        raise ValueError(f"a pick must be one of {', '.join(kinds)}")
    if any(part < 0 for part in _items(fields, kind, kinds[kind]) if isinstance(part, int)):
        raise ValueError(f"`{kind}` has a negative size")
    return fields


def _counterexample(fields: dict[str, Any]) -> Counterexample:
    if (obligation := fields.get("obligation")) not in ("defined", "shape", "element", "alias"):
        raise ValueError("`obligation` must be one of defined, shape, element, alias")
    return Counterexample(
        arguments=tuple(map(_argument, _items(fields, "arguments", dict))),
        needs_empty=_field(fields, "needs_empty", bool | None),
        obligation=obligation,
        result=_field(fields, "result", int | None),
        index=_items(fields, "index", int, is_optional=True),
        memory=_field(fields, "memory", str | None),
    )


def _argument(fields: dict[str, Any]) -> Argument:
    shown, name, type_ = int | float | str | None, _field(fields, "name", str), _field(fields, "type", str)
    if "shape" not in fields:
        if "value" not in fields:
            raise ValueError(f"{name} has neither `shape` nor `value`")
        return Argument(name=name, type=type_, value=_field(fields, "value", shown))
    overrides = _items(fields, "overrides", list)
    if not all(len(pair) == 2 and isinstance(pair[0], int) and isinstance(pair[1], shown) for pair in overrides):
        raise ValueError("`overrides` must hold pairs of an offset and a value")
    return Argument(
        name=name,
        type=type_,
        shape=_items(fields, "shape", int),
        elements=_items(fields, "elements", shown),
        overrides=tuple(map(tuple, overrides)),
        offset=_field(fields, "offset", int | None),
        strides=_items(fields, "strides", int, is_optional=True),
        buffer=_field(fields, "buffer", str | None),
    )
