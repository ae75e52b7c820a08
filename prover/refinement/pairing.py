"""Reads one chunk of each side, and pairs up their functions."""

import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from prover.ir.modules import symbol
from prover.ir.ops import Op, UnsupportedError
from prover.ir.source import Chunk, ReadError
from prover.ir.types import TensorType
from prover.mlir.complaints import MalformedError
from prover.mlir.promises import obstacle, read_only_arguments, rules_out_poison
from prover.mlir.reader import Contents, Definition, read_contents
from prover.refinement.linking.pairs import linked
from prover.refinement.memref.signatures import closed, signatures_correspond
from prover.refinement.results import Verdict
from prover.refinement.tasks import Outcome, Pair, plain_outcome

# The modules of BEFORE and AFTER, or None for one that is yet to be parsed.
Parsed = tuple[Any, Any]


def read_pairs(
    number: int,
    before: Chunk,
    after: Chunk | None,
    is_compiled: bool = False,
    is_input: bool = False,
    parsed: Parsed = (None, None),
) -> list[Pair | Outcome]:
    """An outcome stands for a function, or for the whole chunk, whose verdict needs no proof.

    If AFTER `is_compiled` from BEFORE, a pass may well change the signature of a private function, or of one it lowers.
    If BEFORE `is_input`, the compiler read this very text, and nothing was elided on the way.
    """
    sides = []
    roles = ((before, Verdict.ERROR, "BEFORE"), (after, Verdict.INVALID, "AFTER"))
    for (chunk, verdict, side), module in zip(roles, parsed, strict=True):
        try:
            sides.append(read_contents(chunk, module) if chunk else Contents({}, 0, {}))
        except ReadError as error:
            reason = f"{side} does not parse or verify: {error.message}"
            return [plain_outcome(number, None, verdict, reason, error.location, error.excerpt)]
        except UnsupportedError as error:
            if is_compiled and side == "AFTER" and isinstance(error, MalformedError):
                return [plain_outcome(number, None, verdict, error.as_finding, error.location)]
            return [plain_outcome(number, None, Verdict.UNSUPPORTED, error.what, error.location)]
    if after is None:
        return _sources_and_targets(number, sides[0].functions)
    return [*_namesakes(number, sides[0], sides[1], is_compiled, is_input), *_other_changes(number, sides[0], sides[1])]


def _namesakes(
    number: int, before: Contents, after: Contents, is_compiled: bool, is_input: bool
) -> Iterator[Pair | Outcome]:
    """Unnamed modules may hold functions of one name. If one of those goes, the others must keep their partners."""
    sources, targets = _by_symbol(before), _by_symbol(after)
    callees = _checked_through_callers(list(before.functions.values()), targets)
    for position, (name, source) in enumerate(before.functions.items()):
        if source in callees:
            continue
        old, new = sources[source.symbol], targets[source.symbol]
        target: Definition | None
        if len(old) == len(new):
            target = new[old.index(source)]
        elif not new or before.nested_modules == after.nested_modules:
            target = next((one for one in new if one.module == source.module), None)
        else:
            reason = f"BEFORE has {len(old)} functions of this name and AFTER has {len(new)}; name their modules"
            yield plain_outcome(number, name, Verdict.UNSUPPORTED, reason, source.location)
            continue
        if source.is_public or target:
            yield _pair(number, position, name, source, target, is_compiled, is_input)


def _checked_through_callers(functions: list[Definition], kept: dict[str, list[Definition]]) -> set[Definition]:
    """The private functions that some other reaches, which gets a verdict. AFTER may fit them to their callers."""
    try:
        called = _called_from(functions)
        private = {one: one.op for one in functions if one.visibility == "private" and isinstance(one.op, Op)}
        hidden = {one for one, op in private.items() if op in called and symbol(op) not in one.symbols.escaping}
    except UnsupportedError:
        return set()
    # A private function that AFTER drops gets no verdict, so it covers nothing.
    counts = Counter(one.symbol for one in functions)
    judged = (one for one in functions if one.is_public or len(kept[one.symbol]) >= counts[one.symbol])
    covered = _called_from(one for one in judged if one not in hidden)
    return {one for one in hidden if one.op in covered}


def _called_from(callers: Iterable[Definition]) -> set[Op]:
    by_module = defaultdict(list)
    for one in callers:
        if isinstance(one.op, Op):
            by_module[one.symbols].append(one.op)
    return {callee for symbols, ops in by_module.items() for callee in symbols.called_from(*ops)}


def _by_symbol(contents: Contents) -> dict[str, list[Definition]]:
    found = defaultdict(list)
    for definition in contents.functions.values():
        found[definition.symbol].append(definition)
    return found


def _other_changes(number: int, before: Contents, after: Contents) -> Iterator[Outcome]:
    """An outcome for the first change outside of functions. Such ops tend to change together, so one is enough."""
    for (name, text), location in before.other_ops.items():
        if (name, text) not in after.other_ops:
            reason = f"AFTER changes or drops this {name}, and ops outside of functions are not modelled"
            yield plain_outcome(number, None, Verdict.UNSUPPORTED, reason, location)
            return


def _sources_and_targets(number: int, functions: dict[str, Definition]) -> list[Pair | Outcome]:
    """Pairs each `@src` with the `@tgt` of the same module."""
    found: list[Pair | Outcome] = []
    for position, (name, definition) in enumerate(functions.items()):
        module, separator, own_name = name.rpartition("::")
        base, mark, repeat = own_name.partition("#")
        if base in ("src", "tgt"):
            partner = functions.get(f"{module}{separator}{'tgt' if base == 'src' else 'src'}{mark}{repeat}")
            if partner is None:
                reason = f"a single file needs both @src and @tgt, and this has only @{base}"
                found.append(plain_outcome(number, name, Verdict.ERROR, reason, definition.location))
            elif base == "src":
                found.append(_pair(number, position, name, definition, partner))
        elif re.fullmatch(r"(src|tgt)[\d_]\w*", base) and definition.is_public:
            reason = "only @src and @tgt are compared; give each pair its own chunk"
            found.append(plain_outcome(number, name, Verdict.ERROR, reason, definition.location))
    if functions and not found:
        reason = "no function to compare: give AFTER as a second file, or name the two functions @src and @tgt"
        return [plain_outcome(number, None, Verdict.ERROR, reason, next(iter(functions.values())).location)]
    return found


def _pair(
    number: int,
    position: int,
    name: str,
    before: Definition,
    after: Definition | None,
    is_compiled: bool = False,
    is_input: bool = False,
) -> Pair | Outcome:
    if after is None and before.is_enclosed:
        reason = "AFTER renames or drops this function of a private module, so there is nothing to compare it with"
        return plain_outcome(number, name, Verdict.UNSUPPORTED, reason, before.location)
    if after is None or (before.is_public and not after.is_public and before.symbol == after.symbol):
        return plain_outcome(number, name, Verdict.INVALID, f"AFTER has no public function @{name}", before.location)
    if not signatures_correspond(before.signature, after.signature):
        reason = f"the signature changes from {before.signature} to {after.signature}"
        if is_compiled and (not before.is_public or isinstance(after.content, UnsupportedError)):
            reason += ", so the two cannot be compared"
            return plain_outcome(number, name, Verdict.UNSUPPORTED, reason, after.location)
        return plain_outcome(number, name, Verdict.INVALID, reason, after.location)
    try:
        sides = linked(before, after, is_input, is_dump=is_compiled and not is_input)
        tensors = [at for at, value in enumerate(sides.after.body.arguments) if isinstance(value.type, TensorType)]
        if what := obstacle(before.promises, after.promises, tensors):
            raise UnsupportedError(what, after.location)
        sealed = pickle.dumps(closed(sides.before, sides.after, read_only_arguments(before.promises)))
    except UnsupportedError as error:
        return plain_outcome(number, name, Verdict.UNSUPPORTED, error.what, error.location)
    head = (number, position, name, before.location, sealed, sides.restriction, sides.unknown_ops)
    return Pair(*head, rules_out_poison=rules_out_poison(before.promises))
