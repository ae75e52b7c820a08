"""Small programs with what front ends emit."""

import struct

from tests.support import function

T, F = "tensor<?xi32>", "tensor<?x4xf32>"


def scalar(*lines, name="@f"):
    """Of two i32 arguments. The last line is the value to return."""
    return function("(%x: i32, %y: i32) -> i32", *lines[:-1], f"return {lines[-1]}").replace("@f", name, 1)


def call(result, callee, *operands):
    return f"{result} = func.call {callee}({', '.join(operands)}) : (i32, i32) -> i32"


def module(*parts):
    return "\n".join(parts)


def hex_of(numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers).hex()


def resources(**blobs):
    entries = ", ".join(f'{name}: "0x04000000{hex_of(numbers)}"' for name, numbers in blobs.items())
    return f"{{-# dialect_resources: {{ builtin: {{ {entries} }} }} #-}}\n"


def added_to(type_, definition, op="addi"):
    """`definition` gives the value that is added to the argument."""
    lines = (f"%w = {definition} : {type_}", f"%r = arith.{op} %x, %w : {type_}")
    return function(f"(%x: {type_}) -> {type_}", *lines, "return %r")


def softmax(dim=1):
    return function(
        f"(%x: {F}, %o: {F}) -> {F}",
        f"%r = linalg.softmax dimension({dim}) ins(%x : {F}) outs(%o : {F}) -> {F}",
        "return %r",
    )


def on_views(op="addi"):
    """As IREE wraps a function: `@f$async` waits for one fence and signals another, and `@f` waits for that."""
    return f"""
util.func public @f$async(%view: !hal.buffer_view, %wait: !hal.fence, %signal: !hal.fence) -> !hal.buffer_view {{
  %n = hal.buffer_view.dim<%view : !hal.buffer_view>[0] : index
  %c1 = arith.constant 1 : index
  %x = hal.tensor.import wait(%wait) => %view : !hal.buffer_view -> {T}{{%n}}
  %in = iree_tensor_ext.compute_barrier.start %x : {T}{{%n}} -> {T}
  %r = arith.{op} %in, %in : {T}
  %ready = hal.tensor.barrier join(%r : {T}) => %signal : !hal.fence
  %out = hal.tensor.export %ready : {T}{{%n}} -> !hal.buffer_view
  util.return %out : !hal.buffer_view
}}
util.func public @f(%view: !hal.buffer_view) -> !hal.buffer_view {{
  %none = util.null : !hal.fence
  %forever = arith.constant -1 : i32
  %c0 = arith.constant 0 : index
  %device = hal.devices.get %c0 : !hal.device
  %fence = hal.fence.create device(%device : !hal.device) flags("None") : !hal.fence
  %r = util.call @f$async(%view, %none, %fence) : (!hal.buffer_view, !hal.fence, !hal.fence) -> !hal.buffer_view
  %status = hal.fence.await until([%fence]) timeout_millis(%forever) flags("None") : i32
  util.return %r : !hal.buffer_view
}}"""


def in_set(constraints):
    return function(
        "(%i: index, %n: index) -> index",
        f"%r = affine.if affine_set<(d0)[s0] : ({constraints})>(%i)[%n] -> index {{",
        "affine.yield %i : index } else { affine.yield %n : index }",
        "return %r",
    )


def converted(small, wide="f32"):
    return function(
        f"(%x: tensor<?x{wide}>) -> tensor<?x{wide}>",
        f"%s = arith.truncf %x : tensor<?x{wide}> to tensor<?x{small}>",
        f"%r = arith.extf %s : tensor<?x{small}> to tensor<?x{wide}>",
        "return %r",
    )
