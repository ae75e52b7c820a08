"""The parts of the `views` family that are more than one drawn op: where a memref comes from, and how it is used."""

from prover.dialects.linalg.indexing import projection
from prover.dialects.linalg.structured import Structured, moving
from prover.dialects.memref import buffers, views
from prover.dialects.memref.layouts import open_layout, static_layout
from prover.generate.builder import ELEMENT, ProgramBuilder
from prover.generate.drawing import Step
from prover.ir.choices import DeadEnd
from prover.ir.ops import Value
from prover.ir.sizes import rank
from prover.ir.types import INDEX, MemRefType, Shape, Strided, static_shape

LINKS = tuple(Step(f"memref.{name}") for name in ("subview", "collapse_shape", "expand_shape", "cast", "transpose"))


def view_source(build: ProgramBuilder, shape: Shape) -> Value:
    """Contiguous, with any layout, or with contiguous rows at any offset."""
    dense = static_layout(MemRefType(shape, ELEMENT)).strides
    layouts = list(dict.fromkeys((None, open_layout(len(shape)), Strided(dense, None))))
    return build.argument(MemRefType(shape, ELEMENT, layouts[build.draw.first_or(range(len(layouts)))]))


def view_results(build: ProgramBuilder, values: list[Value]) -> list[Value]:
    view, shape = values[-1], static_shape(values[-1].type)
    use = build.draw.pick(
        [("view", 0), ("load", 1), ("store", 1), ("metadata", 1), ("dim", 2), ("fill", 2), ("copy", 2)]
    )
    if use in ("load", "store") and 0 in shape:
        raise DeadEnd
    match use:
        case "load":
            return [Step("memref.load")(build, view)]
        case "store":
            Step("memref.store")(build, view)
        case "metadata":
            return list(build.op(views.Metadata, [MemRefType((), ELEMENT), *[INDEX] * (1 + 2 * len(shape))], view)[1:])
        case "dim":
            dim = build.draw.pick([(dim, 0) for dim, size in enumerate(shape) if size is None])
            return [build.value(views.Dim, INDEX, view, build.constant(dim))]
        case "fill":
            contents = moving(build.argument(ELEMENT), view, ((), projection(range(rank(view)))))
            build.op(Structured, [], *contents, name="linalg.fill")
        case "copy":
            build.op(buffers.Copy, [], view, build.argument(MemRefType(shape, ELEMENT)))
    return [view] * (use == "view")
