"""Programs and pass logs that have a given amount of one thing."""

from random import Random

_T = "tensor<?xi32>"


def identity(type_: str, *lines: str) -> str:
    return "\n".join([f"func.func @f(%x: {type_}) -> {type_} {{", *lines, f"return %x : {type_}", "}"])


def calls(depth: int, width: int = 1) -> str:
    """Each function calls the next `width` times."""

    def function(head: str, *ops: str) -> str:
        lines = (f"%v{at + 1} = {op.replace('LAST', f'%v{at}')}" for at, op in enumerate(ops))
        return "\n".join([f"func.func {head}(%v0: i8, %y: i8) -> i8 {{", *lines, f"return %v{len(ops)} : i8", "}"])

    heads = ["@f", *(f"private @g{at}" for at in range(1, depth + 1))]
    callers = (
        function(heads[at], *[f"func.call @g{at + 1}(LAST, %y) : (i8, i8) -> i8"] * width) for at in range(depth)
    )
    return "\n".join([*callers, function(heads[-1], "arith.addi LAST, %y : i8")])


def loops(depth: int, type_: str = "i32") -> str:
    """A nest that carries an `i32`, or a tensor of them."""
    heads = (
        f"%r{at} = scf.for %i{at} = %c0 to %n step %c1 iter_args(%a{at + 1} = %a{at}) -> {type_} {{"
        for at in range(depth)
    )
    in_tensor = f"%e = tensor.extract %a{depth}[%i0] : {_T}\n%s = arith.addi %e, %y : i32\n"
    in_tensor += f"%r{depth} = tensor.insert %s into %a{depth}[%i0] : {_T}"
    return "\n".join(
        [
            f"func.func @f(%a0: {type_}, %y: i32, %n: index) -> {type_} {{",
            "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index",
            *heads,
            in_tensor if type_ == _T else f"%r{depth} = arith.addi %a{depth}, %y : i32",
            *(f"scf.yield %r{at} : {type_} }}" for at in range(depth, 0, -1)),
            f"return %r0 : {type_}\n}}",
        ]
    )


def vector(lanes: int) -> str:
    type_, memref = f"vector<{lanes}xi32>", "memref<?xi32>"
    return f"""func.func @f(%m: {memref}, %n: index, %y: i32) -> i32 {{
  %v = vector.transfer_read %m[%n], %y : {memref}, {type_}
  %s = arith.addi %v, %v : {type_}
  vector.transfer_write %s, %m[%n] : {type_}, {memref}
  %r = vector.reduction <add>, %s : {type_} into i32
  return %r : i32
}}"""


def weights(form: str, elements: int, count: int = 1) -> str:
    """Adds `count` different constants of `i32`, written as `dense`, `hex`, `splat` or `resource`."""
    type_, lines, blobs = f"tensor<{elements}xi32>", [], []
    for at in range(count):
        data = b"" if form == "splat" else Random(at).randbytes(4 * elements)
        if form == "resource":
            blobs.append(f'w{at}: "0x04000000{data.hex()}"')
            value = f"dense_resource<w{at}>"
        elif form == "dense":
            value = f"dense<{list(data[:elements])}>"
        else:
            value = f'dense<"0x{data.hex()}">' if data else f"dense<{at + 1}>"
        lines += [f"%w{at} = arith.constant {value} : {type_}", f"%v{at + 1} = arith.addi %v{at}, %w{at} : {type_}"]
    section = ["{-#\n  dialect_resources: {\n    builtin: {", ",\n".join(blobs), "    }\n  }\n#-}"] * bool(blobs)
    return "\n".join([f"func.func @f(%v0: {type_}) -> {type_} {{", *lines, f"return %v{count} : {type_}\n}}", *section])


def log(dumps: int, functions: int = 1, changes_every: int = 0) -> str:
    """Of passes that run on each function in turn. One in `changes_every` swaps the operands of a sum."""

    def dump(number: int) -> str:
        passes, function = divmod(number, functions)
        operands = "%y, %x" if changes_every and passes // changes_every % 2 else "%x, %y"
        return (
            f"// -----// IR Dump After Pass (p{passes}) //----- //\nfunc.func @f{function}(%x: i8, %y: i8) -> i8 {{\n"
            f"  %r = arith.addi {operands} : i8\n  return %r : i8\n}}\n\n"
        )

    return "".join(map(dump, range(dumps)))
