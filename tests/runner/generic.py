"""Programs of `linalg.generic`. Their bodies depend on the order of operands and of iterations."""

import itertools
import re

from tests.runner import values
from tests.runner.program import join, several


def _plain(loops, sizes):
    """An access is its map's results and the shape of its operand."""
    return [f"d{loop}" for loop in loops], [sizes[loop] for loop in loops]


def _compound(rng, sizes):
    """A result of a map that is more than a loop, and a size that holds it."""
    a, b = rng.randrange(len(sizes)), rng.randrange(len(sizes))
    last_a, last_b, m, n = max(sizes[a] - 1, 0), max(sizes[b] - 1, 0), rng.randint(2, 3), rng.randint(1, 2)
    return rng.choice(
        [
            (f"d{a} * {m} + d{b} * {n}", last_a * m + last_b * n + 1),
            (f"d{a} + d{b} + {n}", last_a + last_b + n + 2),
            (f"{last_a + n} - d{a}", last_a + n + 1),
            (str(n), n + rng.randint(1, 2)),
            (f"(d{a} + d{b}) mod {m}", m),
            (f"d{a} floordiv {m}", last_a // m + 1),
            (f"d{a} ceildiv {m}", last_a // m + 2),
        ]
    )


def _access(program, sizes, compounds=0):
    loops = program.permutation(len(sizes))[: program.rng.randint(0, len(sizes) - bool(compounds))]
    exprs, shape = _plain(loops, sizes)
    for _ in range(compounds):
        at, (expr, size) = program.rng.randint(0, len(exprs)), _compound(program.rng, sizes)
        exprs.insert(at, expr)
        shape.insert(at, size)
    return exprs, shape


def _fold(terms, element, name):
    """Horner's rule, so that swapping any two terms shows."""
    add, multiply = ("addf", "mulf") if element in values.FLOATS else ("addi", "muli")
    lines, total = [], terms[0]
    for number, term in enumerate(terms[1:]):
        lines.append(f"%{name}_m{number} = arith.{multiply} {total}, %factor : {element}")
        lines.append(f"%{name}_s{number} = arith.{add} %{name}_m{number}, {term} : {element}")
        total = f"%{name}_s{number}"
    return lines, total


def _nest(program, sizes, reads, writes, reads_outputs, element="i32", extra=((), ())):
    """`extra` is more lines for the body, and the terms that they define."""
    rng, everything = program.rng, _plain(program.permutation(len(sizes)), sizes)
    # The first input gives every loop its size.
    reads, draw = [everything, *reads], values.ordinary
    # The verifier takes the last iteration of an empty loop for -1, and refuses what a compound map makes of that.
    is_hidden = 0 in sizes and any(not re.fullmatch(r"d\d", expr) for exprs, _ in reads + writes for expr in exprs)

    def tensor(shape):
        return program.tensor(shape, element, draw, [None] * len(shape) if is_hidden else None)

    inputs = [
        program.scalar(element, draw(rng, element)) if number and not exprs and rng.random() < 0.7 else tensor(shape)
        for number, (exprs, shape) in enumerate(reads)
    ]
    outputs = [tensor(shape) for _, shape in writes]
    body, results = [f"%factor = arith.constant {'-0.75' if element in values.FLOATS else 31} : {element}"], []
    body += extra[0]
    subtract = "subf" if element in values.FLOATS else "subi"
    for number in range(len(outputs)):
        terms = [*(f"%x{at}" for at in program.permutation(len(inputs))), *extra[1]]
        if reads_outputs:
            others = rng.sample(range(len(outputs)), rng.randint(0, 1))
            terms = [*(f"%x{len(inputs) + at}" for at in dict.fromkeys([number, *others])), *terms]
        # MLIR 22 bufferizes an output that the body does not mention without its contents.
        body.append(f"%dead{number} = arith.{subtract} %x{len(inputs) + number}, %factor : {element}")
        lines, total = _fold(terms, element, f"y{number}")
        body += lines
        results.append(total)
    body.append(f"linalg.yield {join(results)} : {join([element] * len(results))}")
    reduced = [loop for loop in range(len(sizes)) if any(f"d{loop}" not in exprs for exprs, _ in writes)]
    return program.generic(inputs, outputs, [exprs for exprs, _ in [*reads, *writes]], len(sizes), body, reduced)


def _permuted(program, sizes, count=1):
    return [_plain(program.permutation(len(sizes)), sizes) for _ in range(count)]


def _parallel(program):
    rng, sizes = program.rng, program.shape()
    reads = [_access(program, sizes) for _ in range(rng.randint(1, 2))]
    writes = _permuted(program, sizes, rng.randint(1, 2))
    return _nest(program, sizes, reads, writes, rng.random() < 0.5, rng.choice(("i32", "f32")))


def _compound_reads(program):
    sizes = program.shape(1)
    reads = [_access(program, sizes, program.rng.randint(1, 2))]
    return _nest(program, sizes, reads, _permuted(program, sizes), False)


def _reduction(program):
    rng, sizes = program.rng, program.shape(1)
    reads = [_access(program, sizes, rng.randint(0, 1))]
    writes = [_access(program, sizes) for _ in range(rng.randint(1, 2))]
    return _nest(program, sizes, reads, writes, rng.random() < 0.85, rng.choice(("i32", "f32")))


def _compound_writes(program):
    rng, sizes = program.rng, program.shape(1)
    writes = [_access(program, sizes, 1), *(_access(program, sizes) for _ in range(rng.randint(0, 1)))]
    return _nest(program, sizes, [], writes, rng.random() < 0.7)


def _gather(program):
    sizes, extents = program.shape(1), [size or 1 for size in program.shape(1, 2)]
    table, lines, terms = program.tensor(extents, "i32"), [], ["%found"]
    for loop in range(len(sizes)):
        lines += [f"%i{loop} = linalg.index {loop} : index", f"%n{loop} = arith.index_cast %i{loop} : index to i32"]
        terms.append(f"%n{loop}")
    lines.append("%loaded = arith.index_castui %x0 : i32 to index")
    for dim, (source, extent) in enumerate(zip(itertools.cycle(("%loaded", "%i0")), extents)):
        lines.append(f"%at{dim} = arith.remui {source}, {program.index(extent)} : index")
    lines.append(f"%found = tensor.extract {table}[{join(f'%at{dim}' for dim in range(len(extents)))}] : {table.type}")
    return _nest(program, sizes, [], [_access(program, sizes)], True, extra=(lines, terms))


def generics(rng):
    return several(rng, 16, _parallel, _compound_reads, _reduction, _compound_writes, _gather)
