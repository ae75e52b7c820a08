"""Small loops, with a parameter for each thing that a test gets wrong."""

from tests.support import function, generic

ROW = "tensor<?xi32>"
CONSTANTS = "\n".join(f"%c{number} = arith.constant {number} : index" for number in (0, 1, 2, 3, 4, 8, 1000))


def on_rows(*lines, result=ROW, arguments=""):
    """A function of `%x`, of size `%n`, of `%y` and of `%z`."""
    signature = f"(%x: {ROW}, %y: {ROW}, %z: i32{arguments}) -> {result}"
    return function(signature, CONSTANTS, f"%n = tensor.dim %x, %c0 : {ROW}", *lines)


def loop(name, bounds, init, type_, *body):
    """The body sees `%i` and `%acc`, and its last line names what it yields."""
    head = f"{name} = scf.for %i = {bounds} iter_args(%acc = {init}) -> {type_} {{"
    return "\n".join([head, *body[:-1], f"scf.yield {body[-1]} : {type_}", "}"])


def length(tile, size="%n", name="%len"):
    return f"{name} = affine.min affine_map<(i)[n, t] -> (n - i, t)>(%i)[{size}, {tile}]"


def part(name, source, at="%i", size="%len"):
    return f"{name} = tensor.extract_slice {source}[{at}] [{size}] [1] : {ROW} to {ROW}"


def put(name, source, dest, at="%i", size="%len"):
    return f"{name} = tensor.insert_slice {source} into {dest}[{at}] [{size}] [1] : {ROW} into {ROW}"


def element(name, source, at="%i"):
    return f"{name} = tensor.extract {source}[{at}] : {ROW}"


def subtracted(name, source, dest):
    body = ("%d = arith.subi %out0, %in0 : i32", "yield %d")
    return generic(name, "(i) -> (i); (i) -> (i)", [f"{source}: {ROW}"], [f"{dest}: {ROW}"], *body)


def difference():
    return on_rows(subtracted("%r", "%x", "%y"), "return %r")


def tiled_difference(bounds="%c0 to %n step %c4", tile="%c4", first=(), at="%i", arguments=""):
    body = (length(tile), part("%in", "%x", at), part("%old", "%acc"), subtracted("%new", "%in", "%old"))
    tiles = loop("%r", bounds, "%y", ROW, *body, put("%next", "%new", "%acc"), "%next")
    return on_rows(*first, tiles, "return %r", arguments=arguments)


def threads(tile="%c4", old="%shared", old_at="%i"):
    return on_rows(
        f"%r = scf.forall (%i) = (0) to (%n) step (4) shared_outs(%shared = %y) -> {ROW} {{",
        length(tile),
        "%back = affine.max affine_map<(i) -> (i - 1, 0)>(%i)",
        part("%in", "%x"),
        part("%old", old, old_at),
        subtracted("%new", "%in", "%old"),
        "scf.forall.in_parallel {",
        f"tensor.parallel_insert_slice %new into %shared[%i] [%len] [1] : {ROW} into {ROW}",
        "}\n}",
        "return %r",
    )


def float_sum(*lines):
    signature = "(%x: tensor<?xf32>, %y: tensor<f32>) -> tensor<f32>"
    return function(signature, CONSTANTS, "%n = tensor.dim %x, %c0 : tensor<?xf32>", *lines)


def summed(name, source, dest):
    body = ("%s = arith.addf %out0, %in0 : f32", "yield %s")
    return generic(name, "(i) -> (i); (i) -> ()", [f"{source}: tensor<?xf32>"], [f"{dest}: tensor<f32>"], *body)


def whole_sum():
    return float_sum(summed("%r", "%x", "%y"), "return %r")


def sum_of_tiles(name="%r", bounds="%c0 to %n step %c4", tile="%c4", init="%y", start="%acc"):
    slice_ = "%in = tensor.extract_slice %x[%i] [%len] [1] : tensor<?xf32> to tensor<?xf32>"
    return loop(name, bounds, init, "tensor<f32>", length(tile), slice_, summed("%next", "%in", start), "%next")


def mixed(name, bounds, init, copies=1):
    """A loop whose steps do not commute."""
    steps = [
        f"%at{copy} = affine.apply affine_map<(i) -> (i + {copy})>(%i)\n{element(f'%v{copy}', '%x', f'%at{copy}')}\n"
        f"%m{copy} = arith.addi {f'%s{copy - 1}' if copy else '%acc'}, %z : i32\n"
        f"%s{copy} = arith.xori %m{copy}, %v{copy} : i32"
        for copy in range(copies)
    ]
    return loop(name, bounds, init, "i32", *steps, f"%s{copies - 1}")


def running(name, bounds, init, neighbours="%acc", combine="xori"):
    """Each element is combined with the one before it."""
    body = ("%back = arith.subi %i, %c1 : index", element("%a", neighbours, "%back"), element("%b", "%acc"))
    write = (f"%s = arith.{combine} %a, %b : i32", f"%next = tensor.insert %s into %acc[%i] : {ROW}")
    return loop(name, bounds, init, ROW, *body, *write, "%next")
