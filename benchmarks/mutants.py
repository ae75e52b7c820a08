"""One-token edits to MLIR text. Most do not verify; the caller keeps those that do."""

import random
import re
from collections.abc import Callable, Iterator

# The start and end of some text, and what goes there.
Edit = tuple[int, int, str]

_SIBLINGS = [
    group.split()
    for group in (
        "addi subi muli andi ori xori shli shrsi shrui maxsi maxui minsi minui",
        "divsi divui remsi remui ceildivsi ceildivui floordivsi",
        "addf subf mulf divf maximumf minimumf maxnumf minnumf",
        "absf ceil floor round roundeven sqrt exp",
        "extsi extui",
        "sitofp uitofp",
        "fptosi fptoui",
        "index_cast index_castui",
        "eq ne slt sle sgt sge ult ule ugt uge",
        "oeq one olt ole ogt oge ord uno ueq une",
        "floordiv ceildiv mod",
        "min max",
        "add sub mul",
        "true false",
        "nsw nuw",
        "alloc alloca",
        "nnan ninf",
        "cast_signed cast_unsigned",
        "maskedload expandload",
        "maskedstore compressstore",
    )
]
_FLAGS = [
    (r"arith\.(?:addi|subi|muli|shli) \S+ %[\w#]+", (" overflow<nsw>", " overflow<nuw>")),
    (r"arith\.(?:div|shr)[su]i \S+ %[\w#]+", (" exact",)),
    (r"arith\.(?:add|sub|mul|div|maximum|minimum|maxnum|minnum)f \S+ %[\w#]+", (" fastmath<nnan>", " fastmath<ninf>")),
    (r"affine\.linearize_index", (" disjoint",)),
]
_ITEM = r"-?[%\w#]+"


def _numbers(text: str) -> Iterator[Edit]:
    for found in re.finditer(r"(?<![\w%#.?-])-?\d+(?![\w.])(?! =)", text):
        number = int(found[0])
        # MLIR's verifier crashes on a concat along a dim that does not exist.
        is_dim = text.endswith("dim(", 0, found.start())
        others = [max(number - 1, 0)] if is_dim else [number + 1, number - 1, -number, 2 * number]
        yield from ((*found.span(), str(other)) for other in others)
    for found in re.finditer(r"-?\d+\.\d+(e[-+]\d+)?", text):
        yield from ((*found.span(), f"{other:e}") for other in (float(found[0]) + 1, -float(found[0])))


def _operands(text: str) -> Iterator[Edit]:
    seen: list[str] = []
    for found in re.finditer(r"%[\w#]+", text):
        if found[0] in seen or "#" in found[0]:
            yield from ((*found.span(), other) for other in seen[-12:])
        else:
            seen.append(found[0])


def _order(text: str) -> Iterator[Edit]:
    for found in re.finditer(rf"(?<![\w%#-])(?=({_ITEM}), ({_ITEM}))", text):
        yield found.start(1), found.end(2), f"{found[2]}, {found[1]}"
    for found in re.finditer(r"(\d+)\], \[(\d+)", text):
        yield *found.span(), f"{found[1]}, {found[2]}"
    for found in re.finditer(r"low(\[[^]]*\]) high(\[[^]]*\])", text):
        yield *found.span(), f"low{found[2]} high{found[1]}"


def _maps(text: str) -> Iterator[Edit]:
    for map_ in re.finditer(r"affine_map<([^>]*)->([^>]*)>", text):
        names = re.findall(r"\w+", map_[1])
        for found in re.compile(r"\w+|[-+]").finditer(text, *map_.span(2)):
            others = [*names, "0"] if found[0] in names else ["+", "-"] if found[0] in "+-" else []
            yield from ((*found.span(), other) for other in others)
    for found in re.finditer(r"#map\d*(?=[,\](])", text):
        yield from ((*found.span(), other) for other in re.findall(r"(#map\d*) =", text))


def _words(text: str) -> Iterator[Edit]:
    for found in re.finditer(r"(?<![\w%@])\w+", text):
        yield from ((*found.span(), other) for group in _SIBLINGS if found[0] in group for other in group)


def _flags(text: str) -> Iterator[Edit]:
    for pattern, flags in _FLAGS:
        yield from ((found.end(), found.end(), flag) for found in re.finditer(pattern, text) for flag in flags)
    for found in re.finditer(r" (overflow<[^>]*>|fastmath<[^>]*>|exact|disjoint|padding_value\([^)]*\))", text):
        yield *found.span(), ""


def _effects(text: str) -> Iterator[Edit]:
    """An op on memory goes, or changes places with the next line."""
    ops = r"memref\.(?:store|copy|load|dealloc)|bufferization\.to_tensor|linalg\.\w+ ins\(.*memref"
    for found in re.finditer(rf"^(?=(.*(?:{ops}).*\n)(.*\n))", text, re.MULTILINE):
        yield *found.span(1), ""
        yield found.start(1), found.end(2), found[2] + found[1]


_KINDS: list[Callable[[str], Iterator[Edit]]] = [_numbers, _operands, _order, _maps, _words, _flags, _effects]


def mutants(text: str, generator: random.Random) -> Iterator[str]:
    """Each once, in random order. The kinds of edit take turns, so that the rare ones are not crowded out."""
    queues = [list(kind(text)) for kind in _KINDS]
    for queue in queues:
        generator.shuffle(queue)
    seen = {text}
    while queues := [queue for queue in queues if queue]:
        start, end, replacement = generator.choice(queues).pop()
        if (mutant := text[:start] + replacement + text[end:]) not in seen:
            seen.add(mutant)
            yield mutant
