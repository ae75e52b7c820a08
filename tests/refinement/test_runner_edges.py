"""No run under mlir-runner contradicts a `proved`: near 2^63, with mixed iterator types, with partly written `outs`.

Which inputs a proof covers is worked out here, in plain integers, and not by the interpreter.
"""

import itertools
import operator
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from prover.ir.assumptions import IndexOverflow
from tests.runner.program import INDEX, Program
from tests.support import check_one

MAX = (1 << 63) - 1
EDGES = (0, 1, -1, 2, 3, -7, 1 << 32, 1 << 62, -(1 << 62), MAX - 1, MAX, -MAX, -MAX - 1)
OPS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "floordivsi": operator.floordiv,
    "ceildivsi": lambda a, b: -(-a // b),
}


def identities(x, y, k):
    """Pairs that are equal over the integers, for a positive constant k."""
    return [
        (("ceildivsi", x, k), ("floordivsi", ("addi", x, k - 1), k)),
        (("subi", ("addi", x, y), x), ("addi", y, ("muli", x, 0))),
        (("floordivsi", ("muli", x, k), k), x),
        (("muli", ("addi", x, y), k), ("addi", ("muli", x, k), ("muli", y, k))),
        (("addi", ("minsi", x, y), k), ("minsi", ("addi", x, k), ("addi", y, k))),
        (("maxsi", x, y), ("addi", y, ("maxsi", ("subi", x, y), 0))),
        (("addi", ("minsi", x, y), ("maxsi", x, y)), ("addi", x, y)),
    ]


def overflows(tree, row):
    def value(tree):
        if not isinstance(tree, tuple):
            return row.get(tree, tree)
        exact = OPS[tree[0]](value(tree[1]), value(tree[2]))
        if not -MAX - 1 <= exact <= MAX:
            raise OverflowError
        return exact

    try:
        value(tree)
    except OverflowError:
        return True
    return False


def emit(tree, names, lines):
    if isinstance(tree, str):
        return names[tree]
    if isinstance(tree, int):
        text = f"constant {tree}"
    else:
        text = f"{tree[0]} {emit(tree[1], names, lines)}, {emit(tree[2], names, lines)}"
    lines.append(f"%t{len(lines)} = arith.{text} : index")
    return f"%t{len(lines) - 1}"


def on_scalars(tree):
    program = Program(random.Random(0))
    result = emit(tree, {"a": program.index(0), "b": program.index(0)}, program.lines)
    program.results = [program.op(f"arith.maxsi {result}, {result} : index", INDEX)]
    return program


def on_rows(tree, rows):
    program, body = Program(random.Random(0)), []
    columns = [program.column([row[name] for row in rows], "index") for name in "aba"]
    result = emit(tree, {"a": "%x0", "b": "%x1"}, body)
    program.results = program.generic(
        columns[:2], columns[2:], [["d0"]] * 3, 1, [*body, f"linalg.yield {result} : index"]
    )
    return program


def index_rewrites():
    rng = random.Random(63)
    leaves = [
        "a",
        "b",
        ("minsi", ("maxsi", "a", -9), 9),
        ("minsi", ("maxsi", "b", 0), 1 << 40),
        ("floordivsi", "b", 16),
    ]
    for number in range(len(identities(0, 0, 0))):
        for x, y in (("a", "b"), rng.sample(leaves, 2)):
            pair = identities(x, y, rng.choice((2, 3, 8)))[number]
            yield from (pair, pair[::-1])


def test_proofs_about_indices_hold_near_the_ends_of_their_range(runner):
    rows = [{"a": a, "b": b} for a, b in itertools.product(EDGES, repeat=2)]
    rewrites, seen = list(index_rewrites()), Counter()
    columns = iter(runner.run([on_rows(tree, rows) for pair in rewrites for tree in pair]))
    for number, (before, after) in enumerate(rewrites):
        ((_, wanted),), ((_, got),) = next(columns), next(columns)
        differing = [row for row, a, b in zip(rows, wanted, got, strict=True) if a != b]
        introduced = [row for row in differing if not overflows(before, row)]
        for mode in (IndexOverflow.INTRODUCED, (IndexOverflow.EXACT, IndexOverflow.IGNORE)[number // 2 % 2]):
            texts = [(on_rows(tree, rows) if number % 3 == 0 else on_scalars(tree)).text() for tree in (before, after)]
            result = check_one(*texts, index_overflow=mode)
            seen[mode, result.verdict, result.assumes] += 1
            about = (mode, before, after, result.reason)
            if result.verdict == "refuted":
                assert {IndexOverflow.INTRODUCED: introduced, IndexOverflow.EXACT: differing}.get(mode), about
            elif result.assumes:
                assert mode == IndexOverflow.IGNORE or (mode == IndexOverflow.INTRODUCED and not introduced), about
            else:
                assert result.verdict == "proved" and not differing, about
    assumed = ("no-index-overflow",)
    assert set(seen) == {
        *((mode, "proved", ()) for mode in IndexOverflow),
        *((mode, "proved", assumed) for mode in (IndexOverflow.IGNORE, IndexOverflow.INTRODUCED)),
        *((mode, "refuted", ()) for mode in (IndexOverflow.EXACT, IndexOverflow.INTRODUCED)),
    }


SIZES = (2, 3)
# Each with a shape that holds it.
OUTPUT_MAPS = {
    ("d0", "d1"): (2, 3),
    ("d0",): (2,),
    ("d1",): (3,),
    ("d0 + d1",): (5,),
    ("d0 * 3 + d1",): (6,),
    ("d0 * 4 + d1",): (8,),
    ("d0", "d0"): (2, 2),
    ("d1 floordiv 2",): (2,),
}


@dataclass(frozen=True)
class Nest:
    writes: tuple
    reads: tuple
    reductions: tuple
    accumulates: bool
    # Which of two arguments is the output.
    outs: int = 0

    def program(self, backwards=False):
        """`backwards` runs each parallel loop from its end, as a schedule may."""
        program = Program(random.Random(0))
        numbers = itertools.count(1)

        def tensor(shape):
            return program.tensor(shape, "i32", lambda *_: next(numbers) ** 2, shape)

        def placed(exprs):
            for loop in (loop for loop in range(2) if backwards and loop not in self.reductions):
                exprs = [expr.replace(f"d{loop}", f"({SIZES[loop] - 1} - d{loop})") for expr in exprs]
            return exprs

        inputs = [tensor(SIZES), tensor([SIZES[int(expr[1])] for expr in self.reads])]
        outputs = [tensor(OUTPUT_MAPS[self.writes]) for _ in range(2)]
        # %twice is there even if unused: MLIR 22 bufferizes an output that is not mentioned without its contents.
        body = ["%twice = arith.addi %x2, %x2 : i32", "%next = arith.addi %twice, %x1 : i32"]
        body.append(f"linalg.yield {'%next' if self.accumulates else '%x1'} : i32")
        maps = [["d0", "d1"], placed(self.reads), placed(self.writes)]
        program.results = program.generic(inputs, [outputs[self.outs]], maps, 2, body, self.reductions)
        return program

    def races(self):
        """On distinct input elements."""
        writers = defaultdict(list)
        for point in itertools.product(*map(range, SIZES)):
            loops = {"d0": point[0], "d1": point[1]}
            place = [at for loop, at in enumerate(point) if loop not in self.reductions]
            element = tuple(eval(expr.replace("floordiv", "//"), loops) for expr in self.writes)
            writers[element].append((place, [loops[expr] for expr in self.reads]))
        pairs = (pair for found in writers.values() for pair in itertools.combinations(found, 2))
        return any(a[0] != b[0] and (self.accumulates or a[1] != b[1]) for a, b in pairs)


def nest_rewrites():
    rng = random.Random(11)
    for writes, accumulates, _ in itertools.product(OUTPUT_MAPS, (False, True), range(2)):
        before = Nest(writes, rng.choice([("d0", "d1"), ("d0",), ("d1",)]), (0, 1), accumulates)
        yield before, replace(before, reductions=rng.choice([(), (0,), (1,)]), outs=rng.choice((0, 0, 1)))


def test_proofs_about_loop_nests_hold_under_any_order_of_parallel_loops(runner):
    rewrites, seen = list(nest_rewrites()), Counter()
    programs = [(before.program(), after.program(), after.program(backwards=True)) for before, after in rewrites]
    results = iter(runner.run([program for three in programs for program in three]))
    for before, after in rewrites:
        wanted, forwards, backwards = itertools.islice(results, 3)
        result = check_one(before.program().text(), after.program().text())
        is_right = wanted == forwards and not after.races()
        assert result.verdict == ("proved" if is_right else "refuted"), (after, result.reason)
        assert not is_right or wanted == backwards, after
        seen[is_right, after.races(), after.outs] += 1
    assert {(True, False, 0), (True, False, 1), (False, True, 0), (False, False, 1)} <= set(seen)
