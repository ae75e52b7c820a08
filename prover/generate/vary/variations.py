"""Makes a variation of a function's body, a few random edits away."""

from collections.abc import Callable
from contextlib import suppress
from random import Random

from prover.generate.shrink.edits import fewer_ops, tidied
from prover.generate.slots import well_formed
from prover.generate.vary import scalars, shapes, structure
from prover.ir.choices import DeadEnd
from prover.ir.ops import Block, UnsupportedError
from prover.ir.sizes import CannotEditError

_ATTEMPTS = 20


def op_taken_away(body: Block, random: Random) -> Block:
    return shapes.one_of(random, list(fewer_ops(body)))()


# With how often each is tried. Its name is what a finding calls it.
EDITS: dict[Callable[[Block, Random], Block], int] = {
    shapes.size_made_dynamic: 8,
    shapes.size_made_one: 8,
    shapes.size_made_zero: 2,
    shapes.all_sizes_made_dynamic: 2,
    shapes.size_made_static: 4,
    shapes.another_size: 4,
    shapes.smaller_static_sizes: 2,
    shapes.another_offset_stride_or_padding: 8,
    shapes.literal_made_an_operand: 7,
    shapes.operand_made_a_literal: 2,
    shapes.dim_dropped: 3,
    shapes.unit_dim_added: 5,
    shapes.unit_dim_dropped_by_a_slice: 5,
    structure.another_permutation_or_grouping: 5,
    structure.input_broadcast: 2,
    structure.op_drawn_anew: 3,
    structure.op_put_before: 4,
    structure.op_put_after: 3,
    structure.another_operand: 3,
    structure.argument_made_a_constant_or_a_fill: 3,
    structure.second_use: 1,
    scalars.another_constant: 2,
    scalars.another_element_type: 1,
    scalars.other_arithmetic: 2,
    scalars.body_reads_outs: 2,
    scalars.body_reads_an_index: 2,
    op_taken_away: 1,
}


def varied(body: Block, random: Random) -> tuple[Block, tuple[str, ...]]:
    """The variation, and the names of the edits that made it. There are no names if no edit applied."""
    wanted, names = random.choice((1, 1, 1, 2, 2, 3)), list[str]()
    for edit in random.choices(list(EDITS), list(EDITS.values()), k=_ATTEMPTS):
        with suppress(CannotEditError, DeadEnd, UnsupportedError):
            body = well_formed(edit(body, random))
            names.append(edit.__name__.replace("_", " "))
        if len(names) == wanted:
            break
    return tidied(body), tuple(names)
