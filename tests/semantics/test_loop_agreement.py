"""On random loops, the terms that stand for all sizes give what the interpreter gives, and are defined where it is."""

import itertools
import os
import random
from collections import Counter

from prover.algebra import logic
from prover.algebra.facts import Facts
from prover.algebra.terms import Poly, subterms, term_scope
from prover.interpreter import function as concrete
from prover.interpreter.machine import Monitor
from prover.interpreter.values import InconclusiveError, Tensor, UndefinedError, element_of, every_index, shape_of
from prover.refinement.loops.reading import with_loops
from prover.refinement.obligations import any_point
from prover.refinement.smt.solver import Solver
from prover.semantics import function as symbolic
from prover.semantics.frame import Condition, Everywhere
from prover.semantics.reading import Reading
from tests.semantics.term_values import Valuation
from tests.support import generic, read_function

SEEDS = range(*map(int, os.environ.get("LOOP_SEEDS", "13 21").split()))
ROW = "tensor<?xi32>"
TYPES = f"{ROW}, {ROW}, i32, index"


class RandomLoop:
    """A nest that carries two tensors, a number and a position. `%x` is only read, and `%p` is a small index."""

    def __init__(self, rng):
        self.rng, self.lines, self.names = rng, [], (f"%v{number}" for number in itertools.count())

    def emit(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def position(self, loops, state):
        forms = ["d0"] * 8 + ["d0 + 1", "d0 - 1", "d0 * 2", "d0 floordiv 2", "d0 mod 2", "0", "s0 - 1 - d0", "s1", "d1"]
        form = self.rng.choice(forms + ["d0 + d1", "d1", "d1 * 2 + d0"] * 2 * (len(loops) > 1))
        return self.emit(
            f"affine.apply affine_map<(d0, d1)[s0, s1] -> ({form})>({loops[-1][0]}, {loops[0][0]})[%n, {state[3]}]"
        )

    def combined(self, a, b):
        return self.emit(f"arith.{self.rng.choice(['addi', 'subi', 'xori'])} {a}, {b} : i32")

    def number(self, loops, state, at):
        if (source := self.rng.choice(["%x", "%x", *state[:3], "%z"])) in (state[2], "%z"):
            return source
        return self.emit(
            f"tensor.extract {source}[{at if self.rng.random() < 0.7 else self.position(loops, state)}] : {ROW}"
        )

    def tile(self, loops, state, slot, at):
        tile = self.rng.choice([loops[-1][1]] * 3 + ["%c2"])
        length = self.emit(f"affine.min affine_map<(d0)[s0, s1] -> (s0 - d0, s1)>({at})[%n, {tile}]")
        source, dest = self.rng.choice(["%x", "%x", *state[:2]]), state[slot]
        part, old = (
            self.emit(f"tensor.extract_slice {t}[{at}] [{length}] [1] : {ROW} to {ROW}") for t in (source, dest)
        )
        body, result = (
            ("%s = arith.subi %in0, %out0 : i32", self.rng.choice(["yield %s", "yield %s", "yield %in0"])),
            next(self.names),
        )
        if self.rng.random() < 0.6:
            self.lines.append(generic(result, "(i) -> (i); (i) -> (i)", [f"{part}: {ROW}"], [f"{old}: {ROW}"], *body))
            state[slot] = self.emit(f"tensor.insert_slice {result} into {dest}[{at}] [{length}] [1] : {ROW} into {ROW}")
        else:
            self.lines.append(
                generic(result, "(i, k) -> (k); (i, k) -> (i)", [f"{part}: {ROW}"], [f"{dest}: {ROW}"], *body)
            )
            state[slot] = result

    def statement(self, loops, state):
        kind = self.rng.choice(["store"] * 3 + ["sum", "tile", "tile", "advance", "if", "loop", "loop", "rare"])
        slot, at = self.rng.choice((0, 0, 1)), self.position(loops, state)
        if kind in ("store", "sum"):
            value = self.combined(
                self.number(loops, state, at), state[2] if kind == "sum" else self.number(loops, state, at)
            )
            state[2 if kind == "sum" else slot] = (
                value if kind == "sum" else self.emit(f"tensor.insert {value} into {state[slot]}[{at}] : {ROW}")
            )
        elif kind == "tile":
            self.tile(loops, state, slot, at)
        elif kind == "advance":
            state[3] = self.emit(f"arith.addi {state[3]}, %c1 : index")
        elif kind == "if":
            predicate, limit = self.rng.choice(["slt", "sge", "ne", "eq"]), self.rng.choice(["%p", "%n", state[3]])
            test = self.emit(f"arith.cmpi {predicate}, {at}, {limit} : index")
            self.region(
                f"scf.if {test} -> ({TYPES})",
                loops,
                state,
                state[:],
                f" else {{ scf.yield {', '.join(state)} : {TYPES} }}",
            )
        elif kind == "loop" and len(loops) < 2:
            self.loop(loops, state)
        elif self.rng.random() < 0.4:
            state[:2] = state[1::-1]
        elif self.rng.random() < 0.5:
            state[slot] = self.emit(f"tensor.insert {self.emit('ub.poison : i32')} into {state[slot]}[{at}] : {ROW}")
        else:
            state[slot] = self.emit(f"tensor.concat dim(0) {state[slot]}, %x : ({ROW}, {ROW}) -> {ROW}")

    def region(self, head, loops, state, inside, tail=""):
        self.lines.append(f"{(name := next(self.names))}:4 = {head} {{")
        for _ in range(self.rng.choice((1, 1, 2, 3))):
            self.statement(loops, inside)
        self.lines.append(f"scf.yield {', '.join(inside)} : {TYPES}\n}}{tail}")
        state[:] = [f"{name}#{slot}" for slot in range(4)]

    def loop(self, loops, state):
        lower, step = self.rng.choice(["%c0"] * 4 + ["%c1", "%p"]), self.rng.choice(["%c1", "%c1", "%c2", "%c3", "%p"])
        upper = self.rng.choice(["%n"] * 4 + ["%p", "%c3", *(outer for loop in loops for outer in loop)])
        variable, inside = next(self.names), [next(self.names) for _ in state]
        carried = ", ".join(map(" = ".join, zip(inside, state, strict=True)))
        head = f"scf.for {variable} = {lower} to {upper} step {step} iter_args({carried}) -> ({TYPES})"
        self.region(head, [*loops, (variable, step)], state, inside)

    def text(self):
        self.lines += [f"%c{number} = arith.constant {number} : index" for number in range(4)]
        self.lines.append(f"%n = tensor.dim %x, %c0 : {ROW}")
        self.loop([], state := ["%a", "%b", "%z", "%c0"])
        head = f"func.func @f(%x: {ROW}, %a: {ROW}, %b: {ROW}, %z: i32, %p: index) -> ({TYPES}) {{"
        return "\n".join([head, *self.lines, f"return {', '.join(state)} : {TYPES}", "}"])


def is_defined(requirements, value):
    for found in requirements:
        if isinstance(found, Condition) and value(found.guard) and not value(found.holds):
            return False
        if isinstance(found, Everywhere) and value(found.guard):
            for point in every_index([max(value(size), 0) for size in found.sizes]):
                point = list(map(Poly.of, point))
                if not is_defined(found.visit(point, found.facts.assume(logic.in_box(point, found.sizes))), value):
                    return False
    return True


def compare(seed, seen):
    rng = random.Random(seed)
    function = read_function(text := RandomLoop(rng).text())
    arguments = symbolic.arbitrary_arguments([argument.type for argument in function.body.arguments])
    run = symbolic.run(function, arguments, with_loops(Reading(False), function, Solver(300)).for_after(), Facts())
    places = [any_point(result.shape, run.facts) for result in run.results]
    elements = [result.at(*place) for result, place in zip(run.results, places, strict=True)]
    for attempt in range(8):
        size, number, position = rng.randint(0, 7), rng.randint(-9, 9), rng.randint(1, 4)
        rows = [
            [rng.choice([None, *range(-50, 50)]) for _ in range(size + extra)]
            for extra in (0, *[rng.choice((0, 9))] * 2)
        ]
        variables = {argument.shape[0].atom: len(row) for argument, row in zip(arguments, rows, strict=False)}
        for argument, content in zip(arguments[3:], (number, position), strict=True):
            variables |= {argument.value.atom: content, argument.poison: False}
        where = f"seed {seed}, on {rows}, {number}, {position}:\n{text}"
        try:
            tensors = [Tensor([len(row)], lambda index, row=row: row[index[0]]) for row in rows]
            wanted = concrete.run(function, [*tensors, number, position], Monitor())
        except UndefinedError:
            wanted = None
        except InconclusiveError:
            continue
        if wanted is None or attempt < 2:
            assert is_defined(run.requirements, Valuation(variables, rows)) == (wanted is not None), where
        for expected, result, (point, _), element in zip(wanted or (), run.results, places, elements, strict=False):
            assert tuple(map(Valuation(variables, rows), result.shape)) == shape_of(expected), where
            for index in itertools.islice(every_index(shape_of(expected)), 12):
                value = Valuation(variables | {at.atom: n for at, n in zip(point, index, strict=True)}, rows)
                assert (None if value(element.poison) else value(element.value)) == element_of(expected, index), where
                seen.update({term.op for term in subterms(element.value)})


def test_what_a_loop_leaves_is_what_its_terms_say():
    seen = Counter()
    for seed in SEEDS:
        with term_scope():
            compare(seed, seen)
    assert min(seen[op] for op in ("fold", "iterated", "quotient")) >= 20
