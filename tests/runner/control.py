"""Programs of the affine dialect, and `scf.if`."""

import math

from tests.runner.program import INDEX, Type, join, several


def _expression(rng, depth):
    if depth == 0:
        return rng.choice(("d0", "d1", "s0", str(rng.randint(-9, 9))))
    left, operator = _expression(rng, depth - 1), rng.choice(("+", "-", "*", "floordiv", "ceildiv", "mod"))
    if operator in ("+", "-"):
        return f"({left} {operator} {_expression(rng, depth - 1)})"
    # s1 is positive, as a divisor must be.
    choices = (rng.randint(-5, 5), "s0") if operator == "*" else (rng.randint(1, 7), "s1")
    return f"({left} {operator} {rng.choice(choices)})"


def _maps(program):
    rng, results = program.rng, []
    for name in ("apply", "apply", "apply", "min", "max"):
        exprs = join(_expression(rng, rng.randint(1, 3)) for _ in range(1 if name == "apply" else rng.randint(1, 3)))
        for _ in range(3):
            d0, d1, s0 = (program.index(rng.randint(-30, 30)) for _ in range(3))
            operands = f"({d0}, {d1})[{s0}, {program.index(rng.randint(1, 7))}]"
            results.append(program.op(f"affine.{name} affine_map<(d0, d1)[s0, s1] -> ({exprs})>{operands}", INDEX))
    return results


def _basis(program):
    """The sizes, and how many of them the op is not given."""
    sizes = [program.rng.randint(1, 6) for _ in range(program.rng.randint(1, 4))]
    return sizes, len(sizes) > 1 and program.rng.random() < 0.5


def _linearize(program):
    rng, (sizes, skipped), results = program.rng, _basis(program), []
    basis = join(program.mixed(sizes[skipped:]))
    for promise in ("", "disjoint") * 2:
        indices = join(program.index(rng.randrange(size) if promise else rng.randint(-9, 9)) for size in sizes)
        results.append(program.op(f"affine.linearize_index {promise} [{indices}] by ({basis}) : index", INDEX))
    return results


def _delinearize(program):
    (sizes, skipped), results = _basis(program), []
    basis, types, count = join(program.mixed(sizes[skipped:])), [INDEX] * len(sizes), math.prod(sizes)
    for _ in range(4):
        offset = program.index(program.rng.randint(-3 * count, 3 * count) if skipped else program.rng.randrange(count))
        results += program.ops(f"affine.delinearize_index {offset} into ({basis}) : {join(types)}", types)
    return results


def affine_ops(rng):
    return several(rng, 20, _maps, _linearize, _delinearize)


def _if_on_tensors(program):
    element, rank = program.element(), program.rng.randint(0, 2)
    types = [Type(element, (None,) * rank), Type(element)]
    then, otherwise = (
        f"{{\nscf.yield {program.tensor(program.shape(rank, rank), element, dims=types[0].dims)}, "
        f"{program.scalar(element)} : {join(types)}\n}}"
        for _ in range(2)
    )
    return program.ops(f"scf.if {program.scalar('i1')} -> ({join(types)}) {then} else {otherwise}", types)


def _guarded_read(program):
    """The branch that is not taken would be undefined."""
    length, count = program.size(), program.rng.randint(1, 7)
    source, fallback, type_ = program.tensor([length], "i32"), program.scalar("i32"), Type("i32", (count,))
    text = f"""tensor.generate {{
        ^bb0(%i: index):
        %inside = arith.cmpi ult, %i, {program.index(length)} : index
        %chosen = scf.if %inside -> i32 {{
            %read = tensor.extract {source}[%i] : {source.type}
            scf.yield %read : i32
        }} else {{
            scf.yield {fallback} : i32
        }}
        tensor.yield %chosen : i32
    }} : {type_}"""
    return [program.op(text, type_)]


def branches(rng):
    return several(rng, 8, _if_on_tensors, _guarded_read)
