"""Programs of `scf.for`, `scf.forall`, `scf.parallel`, `scf.index_switch` and `scf.execute_region`."""

from tests.runner.program import Type, join, several

_I32, _MATRIX = Type("i32"), Type("i32", (None, None))


def _bounds(program):
    rng = program.rng
    return [program.index(number) for number in (rng.randint(-5, 3), rng.randint(-4, 9), rng.randint(1, 4))]


def _counter(program):
    """The result shows each value of the induction variable, and their order."""
    rng, (type_, how) = program.rng, program.rng.choice([("index", ""), ("i8", ""), ("i8", "unsigned"), ("i64", "")])
    middle = 128 if how else 0
    numbers = (middle + rng.randint(-9, 3), middle + rng.randint(-4, 9), rng.randint(1, 4))
    lower, upper, step = (program.scalar(type_, number - 256 * (number > 127)) for number in numbers)
    cast = {"index": "index_cast", "i8": "extsi", "i64": "trunci"}[type_]
    text = f"""scf.for {how} %i = {lower} to {upper} step {step}
        iter_args(%a = {program.scalar("i32")}, %b = {program.scalar("i32")}) -> (i32, i32) : {type_} {{
        %number = arith.{cast} %i : {type_} to i32
        %sum = arith.addi %a, %b : i32
        %mixed = arith.xori %sum, %number : i32
        scf.yield %b, %mixed : i32, i32
    }}"""
    return program.ops(text, [_I32, _I32])


def _tiles(program, is_parallel):
    """Each tile is subtracted from. In order, tiles may overlap; threads may leave gaps."""
    rng, shape = program.rng, program.shape(2, 2)
    source, dest = (program.tensor(shape, "i32", dims=_MATRIX.dims) for _ in range(2))
    steps = [rng.randint(1, 3) for _ in shape]
    tiles = [rng.randint(1, step if is_parallel else 3) for step in steps]
    (rows, columns), (down, across) = map(program.index, shape), map(program.index, steps)
    zero, window = program.index(0), "[%i, %j] [%h, %w] [1, 1]"
    tile = f"""%h = affine.min affine_map<(i)[n] -> (n - i, {tiles[0]})>(%i)[{rows}]
        %w = affine.min affine_map<(j)[n] -> (n - j, {tiles[1]})>(%j)[{columns}]
        %in = tensor.extract_slice {source}{window} : {_MATRIX} to {_MATRIX}
        %old = tensor.extract_slice %whole{window} : {_MATRIX} to {_MATRIX}
        %new = linalg.sub ins(%old, %in : {_MATRIX}, {_MATRIX}) outs(%old : {_MATRIX}) -> {_MATRIX}"""
    into = f"%new into %whole{window} : {_MATRIX} into {_MATRIX}"
    threads = f"""scf.forall (%i, %j) = (0, 0) to ({rows}, {columns}) step ({down}, {across})
        shared_outs(%whole = {dest}) -> {_MATRIX} {{
        {tile}
        scf.forall.in_parallel {{ tensor.parallel_insert_slice {into} }}
    }}"""
    nest = f"""scf.for %i = {zero} to {rows} step {down} iter_args(%outer = {dest}) -> {_MATRIX} {{
        %row = scf.for %j = {zero} to {columns} step {across} iter_args(%whole = %outer) -> {_MATRIX} {{
            {tile}
            %next = tensor.insert_slice {into}
            scf.yield %next : {_MATRIX}
        }}
        scf.yield %row : {_MATRIX}
    }}"""
    return [program.op(threads if is_parallel else nest, _MATRIX)]


def _reduction(program):
    lower, upper, steps = (join(pair) for pair in zip(_bounds(program), _bounds(program), strict=True))
    regions = join(
        f"{{\n^bb0(%a: i32, %b: i32):\n%c = arith.{kind} %a, %b : i32\nscf.reduce.return %c : i32\n}}"
        for kind in program.rng.sample(("addi", "muli", "xori", "maxsi", "minui"), 2)
    )
    text = f"""scf.parallel (%i, %j) = ({lower}) to ({upper}) step ({steps})
        init ({program.scalar("i32")}, {program.scalar("i32")}) -> (i32, i32) {{
        %place = affine.apply affine_map<(i, j) -> (i * 38 + j * 2 + 1)>(%i, %j)
        %first = arith.index_cast %place : index to i32
        %second = arith.index_cast %j : index to i32
        scf.reduce(%first, %second : i32, i32) {regions}
    }}"""
    return program.ops(text, [_I32, _I32])


def _switch(program):
    arms = [f"{{\nscf.yield {program.scalar('i32')} : i32\n}}" for _ in range(3)]
    text = f"""scf.execute_region -> i32 {{
        %chosen = scf.index_switch {program.index(program.rng.randint(0, 3))} -> i32
        case 2 {arms[0]} case 0 {arms[1]} default {arms[2]}
        scf.yield %chosen : i32
    }}"""
    return [program.op(text, _I32)]


def loops(rng):
    tiles = (lambda program: _tiles(program, False), lambda program: _tiles(program, True))
    return several(rng, 12, _counter, *tiles, _reduction, _switch)
