"""Programs of the arith, math and index dialects. Each applies some ops to a table of operands, row by row."""

import itertools
from dataclasses import dataclass

from prover.dialects.arith import kinds as arith_kinds
from tests.runner import values
from tests.runner.program import INDEX, Type, generate, join, several
from tests.runner.values import FLOATS, INTEGERS, lowest, width

# Both sides go through a libm, and each may be a little off.
_ULPS = 4


@dataclass(frozen=True)
class Step:
    """One scalar op on %x0, %x1 and so on."""

    text: str
    results: tuple


def _rows(rng, elements):
    if len(elements) == 1:
        fixed = [(bits,) for bits in values.awkward(elements[0])]
    else:
        fixed = list(itertools.product(*map(values.extremes, elements)))
        fixed = rng.sample(fixed, min(len(fixed), 150))
    draws = [values.varied] * 20 + [values.ordinary] * 10
    return fixed + [tuple(draw(rng, element) for element in elements) for draw in draws]


def _table(program, elements, steps, keep=lambda *_: True, ulps=0, more_rows=()):
    program.ulps = ulps
    rows = [row for row in [*_rows(program.rng, elements), *more_rows] if keep(*row)]
    inputs = [program.column(*column) for column in zip(zip(*rows, strict=True), elements, strict=True)]
    body, names, types = [], [], []
    for number, step in enumerate(steps):
        results = [f"%y{number}_{at}" for at in range(len(step.results))]
        body.append(f"{join(results)} = {step.text}")
        names += results
        types += step.results
    outputs = [program.empty([len(rows)], element, [len(rows)]) for element in types]
    maps = [["d0"]] * (len(inputs) + len(outputs))
    return program.generic(inputs, outputs, maps, 1, [*body, f"linalg.yield {join(names)} : {join(types)}"])


def _steps(dialect, names, arity, element, suffix="", results=None):
    operands = join(f"%x{number}" for number in range(arity))
    return [Step(f"{dialect}.{name} {operands} {suffix} : {element}", results or (element,)) for name in names.split()]


def _cast(name, source, target, suffix=""):
    return Step(f"{name} %x0 {suffix} : {source} to {target}", (target,))


def _can_divide(element, is_signed):
    return lambda a, b: b != 0 and not (is_signed and a == lowest(element) and b == -1)


def _fits(*numbers):
    """The interpreter gives up on `index` arithmetic that overflows."""
    return all(values.signed(number, "index") == number for number in numbers)


def _integer_tables(element):
    pair, is_index = [element] * 2, element == "index"
    total = _steps("arith", "andi ori xori maxsi maxui minsi minui shrsi shrui", 2, element)
    total += _steps("arith", "shrsi shrui", 2, element, "exact")
    total += _steps("arith", "mulsi_extended mului_extended", 2, element, results=(element, element))
    total += [Step(f"arith.cmpi {name}, %x0, %x1 : {element}", ("i1",)) for name in arith_kinds.INTEGER_PREDICATES]
    if not is_index:
        total.append(Step(f"arith.addui_extended %x0, %x1 : {element}, i1", (element, "i1")))
    yield pair, total
    flags = ("", "overflow<nsw>", "overflow<nuw>")
    ring = [step for flag in flags for step in _steps("arith", "addi subi muli shli", 2, element, flag)]
    yield pair, ring, lambda a, b: not is_index or _fits(a + b, a - b, a * b, a << b if 0 <= b < 64 else 0)
    for names, is_signed in (("divsi remsi ceildivsi floordivsi", True), ("divui remui ceildivui", False)):
        exact = _steps("arith", names.split()[0], 2, element, "exact")
        yield pair, _steps("arith", names, 2, element) + exact, _can_divide(element, is_signed)
    yield ["i1", *pair], _steps("arith", "select", 3, element)
    if is_index:
        casts = ("arith.index_cast", "arith.index_castui", "index.casts", "index.castu")
        yield [element], [_cast(name, element, other) for name in casts for other in INTEGERS]
        return
    unary = _steps("math", "absi ctlz cttz ctpop", 1, element)
    unary += [_cast(name, element, "index") for name in ("arith.index_cast", "arith.index_castui")]
    unary += [_cast(name, element, "index") for name in ("index.casts", "index.castu")]
    for other in INTEGERS:
        if width(other) > width(element):
            unary += [_cast(name, element, other) for name in ("arith.extsi", "arith.extui")]
        elif other != element:
            unary += [_cast("arith.trunci", element, other, flag) for flag in flags]
    yield [element], unary
    yield pair, _steps("math", "ipowi", 2, element), lambda a, b: a != 0 or b >= 0


def integers(rng):
    return [generate(rng, _table, *table) for element in (*INTEGERS, "index") for table in _integer_tables(element)]


def _index_steps(names):
    return [Step(f"index.{name} %x0, %x1", ("index",)) for name in names.split()]


def _index_constants(program):
    """Arithmetic on constants wraps."""
    a, b = (program.op(f"index.constant {values.any_bits(program.rng, 'index')}", INDEX) for _ in range(2))
    truth = program.op(f"index.bool.constant {program.rng.choice(('true', 'false'))}", Type("i1"))
    return [truth, *(program.op(f"index.{name} {a}, {b}", INDEX) for name in ("add", "sub", "mul"))]


def index_ops(rng):
    comparisons = [Step(f"index.cmp {name}(%x0, %x1)", ("i1",)) for name in arith_kinds.INTEGER_PREDICATES]
    tables = [
        (_index_steps("and or xor maxs maxu mins minu shrs shru") + comparisons,),
        (_index_steps("add"), lambda a, b: _fits(a + b)),
        (_index_steps("sub"), lambda a, b: _fits(a - b)),
        (_index_steps("mul"), lambda a, b: _fits(a * b)),
        (_index_steps("shl"), lambda a, b: not 0 <= b < 64 or _fits(a << b)),
        (_index_steps("divs rems"), _can_divide("index", True)),
        # Their lowerings negate the dividend and step it by one, which overflows at the ends of the range.
        (_index_steps("ceildivs floordivs"), lambda a, b: b != 0 and _fits(abs(a) + 1)),
        (_index_steps("divu remu ceildivu"), _can_divide("index", False)),
    ]
    return [generate(rng, _table, ["index"] * 2, *table) for table in tables] + several(rng, 4, _index_constants)


def _float_tables(element):
    pair = [element] * 2
    binary = _steps("arith", "addf subf mulf divf remf maximumf minimumf", 2, element)
    binary += _steps("arith", "addf mulf", 2, element, "fastmath<nnan,ninf>") + _steps("math", "copysign", 2, element)
    binary += [Step(f"arith.cmpf {name}, %x0, %x1 : {element}", ("i1",)) for name in arith_kinds.FLOAT_PREDICATES]
    yield pair, binary
    # Of two zeros, these may return either.
    yield pair, _steps("arith", "maxnumf minnumf", 2, element), lambda a, b: {a, b} != {0, lowest(element)}
    unary = _steps("arith", "negf", 1, element) + _steps(
        "math", "absf ceil floor round roundeven sqrt trunc", 1, element
    )
    yield [element], unary + _steps("math", "isfinite isnan", 1, element, results=("i1",))
    # The runner does a bf16 `fma` in f32, and so rounds twice.
    if element != "bf16":
        yield [element] * 3, _steps("math", "fma", 3, element)
    yield ["i1", *pair], _steps("arith", "select", 3, element)


def floats(rng):
    return [generate(rng, _table, *table) for element in FLOATS for table in _float_tables(element)]


def _ties(rng, source, target):
    """Numbers halfway between two of the narrower type, and their neighbours."""
    dropped = FLOATS[source][1] - FLOATS[target][1]
    halves = [values.ordinary(rng, source) >> dropped << dropped | 1 << (dropped - 1) for _ in range(6)]
    # The runner takes f64 to bf16 by way of f32, and so rounds the neighbours twice.
    nudges = (0,) if (source, target) == ("f64", "bf16") else (-1, 0, 1)
    return [(bits + nudge,) for bits in halves for nudge in nudges]


def _from_float(program, source):
    narrower = [other for other in FLOATS if width(other) < width(source)]
    steps = [_cast("arith.bitcast", source, f"i{width(source)}")]
    steps += [_cast(name, source, other) for name in ("arith.fptosi", "arith.fptoui") for other in INTEGERS]
    steps += [_cast("arith.extf", source, other) for other in FLOATS if width(other) > width(source)]
    steps += [_cast("arith.truncf", source, other) for other in narrower]
    ties = [row for other in narrower for row in _ties(program.rng, source, other)]
    return _table(program, [source], steps, more_rows=ties)


def _from_integer(program, source):
    steps = [_cast(name, source, other) for name in ("arith.sitofp", "arith.uitofp") for other in FLOATS]
    steps += [_cast("arith.bitcast", source, other) for other in FLOATS if width(other) == width(source)]
    return _table(program, [source], steps)


def conversions(rng):
    return [
        generate(rng, _from_float if source in FLOATS else _from_integer, source) for source in (*FLOATS, *INTEGERS)
    ]


def _inexact_tables(element):
    unary = " ".join(sorted(arith_kinds.INEXACT_MATH - {"atan2", "powf", "fpowi", "sincos"}))
    yield [element], _steps("math", unary, 1, element), lambda _: True
    yield [element] * 2, _steps("math", "atan2 powf", 2, element), lambda *_: True
    yield [element, "i32"], [Step(f"math.fpowi %x0, %x1 : {element}, i32", (element,))], lambda _, n: abs(n) <= 4


def inexact_math(rng):
    return [generate(rng, _table, *table, _ULPS) for element in FLOATS for table in _inexact_tables(element)]


def sincos(rng):
    """Apart from the other inexact ops, for it has no lowering to libm."""
    steps = {element: _steps("math", "sincos", 1, element, results=(element, element)) for element in FLOATS}
    return [generate(rng, _table, [element], steps[element], lambda _: True, _ULPS) for element in FLOATS]


def _on_tensors(program):
    shape, element = program.shape(), program.rng.choice(("i16", "i32", "i64"))
    a = program.tensor(shape, element)
    b = program.tensor(shape, element, lambda rng, _: rng.randint(1, 9), a.type.dims)
    truths, reals = Type("i1", a.type.dims), Type(f"f{width(element)}", a.type.dims)
    quotient = program.op(f"arith.floordivsi {a}, {b} : {a.type}", a.type)
    less = program.op(f"arith.cmpi slt, {a}, {b} : {a.type}", truths)
    return [
        *program.ops(f"arith.mulsi_extended {a}, {quotient} : {a.type}", [a.type] * 2),
        program.op(f"arith.select {less}, {quotient}, {b} : {truths}, {a.type}", a.type),
        program.op(f"arith.select {program.scalar('i1')}, {a}, {b} : {a.type}", a.type),
        program.op(f"arith.bitcast {a} : {a.type} to {reals}", reals),
    ]


def on_tensors(rng):
    return several(rng, 10, _on_tensors)
