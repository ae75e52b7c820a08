"""Reads seeds, varies them, and checks what the compiler makes of each variation. Runs in a worker."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from random import Random
from zlib import crc32

from prover.compilers.hunt.lanes import QUIET, Draft, Found, Lane, Seed, Tally, Variation
from prover.compilers.run.compiler import Compiler
from prover.compilers.run.generic_form import GENERIC
from prover.compilers.validate.checking import check_merged, compile_and_check
from prover.compilers.validate.failures import REJECTED, first_error
from prover.compilers.validate.results import Trial
from prover.generate.shrink.edits import is_transform_script
from prover.generate.vary.variations import varied
from prover.ir import modules
from prover.ir.ops import Op, UnsupportedError
from prover.ir.printed import place_of
from prover.ir.source import Chunk, ReadError
from prover.mlir.lifting import Module
from prover.mlir.modules import custom_form, read_module
from prover.refinement.results import Verdict
from prover.refinement.tasks import Options

_CORPUS, _REMEMBERED = 48, 2048
_MAX_STEPS = 12
_OP_AND_REST = re.compile(r'= "?(\w+\.[\w.]+)(.*)')
_read = lru_cache(maxsize=2 * _CORPUS)(read_module)


def read_seeds(compiler: Compiler, chunks: Sequence[Chunk], seconds: float) -> tuple[list[Seed], list[tuple[str, str]]]:
    """The seeds in these chunks, and the place and the reason for each function or chunk that cannot be one."""
    seeds, skipped = [], []
    for chunk in chunks:
        try:
            module = _module(compiler, chunk, seconds)
        except (ReadError, UnsupportedError) as error:
            skipped.append((chunk.place(1, 1), error.args[0]))
            continue
        for name, function in modules.functions(module.op).items():
            place = place_of(chunk, name)
            try:
                if not modules.has_one_block(function):
                    raise UnsupportedError("a function of several blocks is not varied", place)
                seeds.append(Seed(name, place, compiler, _alone(module, function, chunk)))
            except (ReadError, UnsupportedError) as error:
                skipped.append((place, error.args[0]))
    return seeds, skipped


def _module(compiler: Compiler, chunk: Chunk, seconds: float) -> Module:
    """Reads a chunk, through the user's compiler if it has that compiler's own ops in custom form."""
    with suppress(ReadError, UnsupportedError):
        return read_module(chunk.content)
    run = compiler.without_passes().with_flags(GENERIC).run(chunk.content, seconds)
    if not run.succeeded:
        raise UnsupportedError(f"the compiler rejects it: {first_error(run)}", chunk.file)
    return read_module(run.stdout)


def _alone(module: Module, function: Op, chunk: Chunk) -> str:
    """A module of the function as `@f`, the symbols that it uses, and any transform script that a pass may run."""
    public = replace(function, properties={k: text for k, text in function.properties.items() if k != "sym_visibility"})
    ops = [
        modules.renamed(public, "f") if op is function else op for op in modules.with_symbols_used(function, module.op)
    ]
    scripts = [op for op in modules.children(module.op) if is_transform_script(op)]
    whole = modules.module_of([*ops, *scripts], like=module.op)
    return custom_form(str(replace(module, op=whole)), chunk.content, has_aliases=False)


def explore(lane: Lane, count: int, options: Options) -> tuple[Lane, Tally, list[Found]]:
    """Makes and checks one batch of variations. The first batch of a lane begins with the seed itself."""
    batch = draft(lane, count)
    return conclude(batch, check(lane.seed, list(enumerate(batch.variations)), options))


def draft(lane: Lane, count: int) -> Draft:
    """The first batch begins with the seed itself."""
    random, seed = Random(f"{lane.random_seed} {lane.batches}"), Variation(lane.seed.text)
    seen = dict.fromkeys((*lane.programs_seen, crc32(seed.text.encode())))
    tally, batch = Tally(made=not lane.batches), [seed] * (not lane.batches)
    parents = [seed, *lane.corpus]
    weights = [max(1.0, sum(one.weight for one in lane.corpus) / 4), *(one.weight for one in lane.corpus)]
    for parent in random.choices(parents, weights, k=3 * count):
        if tally.made == count:
            break
        tally.made += 1
        with suppress(ReadError, UnsupportedError):
            text, steps = _varied(parent, random)
            text = custom_form(text, lane.seed.text, has_aliases=False)
            if (key := crc32(text.encode())) in seen:
                tally.made -= 1
                continue
            seen[key] = None
            batch.append(Variation(text, steps))
    return Draft(replace(lane, programs_seen=tuple(seen)[-_REMEMBERED:]), batch, tally.made, random)


def check(seed: Seed, variations: Sequence[tuple[int, Variation]], options: Options) -> list[Trial]:
    is_plain = seed.text.count("@") == 1 and seed.text.startswith("func.func")
    chunks = [(number, Chunk(f"<@{seed.name}>", one.text)) for number, one in variations]
    return (check_merged if is_plain else compile_and_check)(seed.compiler, chunks, options) if chunks else []


def conclude(batch: Draft, trials: list[Trial]) -> tuple[Lane, Tally, list[Found]]:
    lane, tally = batch.lane, Tally(batch.made)
    trials = [trial for trial in trials if trial.result.function in ("f", None)]
    trials = [trial for trial in trials if not trial.result.reason.startswith(REJECTED)]
    tally.verdicts.update(trial.result.verdict for trial in trials)
    loud = (trial for trial in trials if trial.result.verdict not in QUIET | {Verdict.ERROR})
    found = [Found(trial, lane.seed, batch.variations[trial.result.chunk].steps) for trial in loud]
    lane = _steered(lane, batch.variations, trials, batch.random)
    return replace(lane, batches=lane.batches + 1), tally, found


def _varied(parent: Variation, random: Random) -> tuple[str, tuple[str, ...]]:
    module = _read(parent.text)
    function = modules.functions(module.op)["f"]
    body, steps = varied(function.blocks[0], random)
    whole = modules.with_ops_replaced(module.op, {function: modules.with_body(function, body)})
    return str(replace(module, op=whole)), (*parent.steps, *steps)


def _op_names(text: str | None) -> Counter[str]:
    return Counter(name for name, _ in _OP_AND_REST.findall(text or "") if name != "arith.constant")


def _form(trial: Trial) -> int:
    """The ops of the output, and the ranks and the kinds of dims that each has."""
    ops = _OP_AND_REST.findall(trial.after or "")
    kinds = [
        (name, [re.sub(r"\d\d+|[2-9]", "n", dims) for dims in re.findall(r"<([\d?x]*)", rest)]) for name, rest in ops
    ]
    return crc32(repr(kinds).encode())


def _steered(lane: Lane, batch: list[Variation], trials: list[Trial], random: Random) -> Lane:
    """Keeps the variations that the passes still rewrite as they do the seed, above all those with a new output."""
    forms, corpus, wanted = dict.fromkeys(lane.forms_seen), list(lane.corpus), lane.rewritten_ops
    for trial in trials:
        variation, verdict = batch[trial.result.chunk], trial.result.verdict
        gone = frozenset(_op_names(trial.before) - _op_names(trial.after))
        if not variation.steps:
            wanted = gone
        # A finding is not varied further, since its variations would mostly show it again.
        elif verdict in (Verdict.PROVED, Verdict.UNCHANGED) and len(variation.steps) < _MAX_STEPS:
            is_new = (form := _form(trial)) not in forms
            forms[form] = None
            fires = 0.1 if verdict is Verdict.UNCHANGED else 1 + 5 * len(gone & wanted) / max(1, len(wanted))
            corpus.append(replace(variation, weight=fires * (1 + 2 * is_new) * 0.85 ** len(variation.steps)))
    # A weighted sample, so that the corpus moves on.
    corpus.sort(key=lambda one: -(random.random() ** (1 / one.weight)))
    return replace(lane, corpus=tuple(corpus[:_CORPUS]), forms_seen=tuple(forms)[-_REMEMBERED:], rewritten_ops=wanted)
