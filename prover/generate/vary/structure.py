"""Variations of a program's ops, and of what feeds them. Each raises `CannotEditError` where it does not apply."""

from dataclasses import replace
from random import Random
from typing import Any

from prover.dialects.arith.constants import Constant
from prover.dialects.linalg.structured import GENERIC, Structured
from prover.generate.builder import ProgramBuilder, Scope
from prover.generate.drawing import Step, drawable_steps
from prover.generate.enumeration import RandomDraw
from prover.generate.slots import mixed_entries
from prover.generate.vary.repair import Repair
from prover.generate.vary.scalars import some_elements
from prover.generate.vary.shapes import one_of
from prover.ir import affine
from prover.ir.choices import groupings
from prover.ir.graph import mapped, rewritten, with_op_replaced
from prover.ir.ops import Block, Op, Value
from prover.ir.sizes import CannotEditError, Sized, rank
from prover.ir.types import MemRefType, ScalarType, TensorType, VectorType, element_type, static_shape, with_shape

_SCOPE = Scope(max_rank=4)
_NAMED_STEPS = [Step("linalg.fill"), Step("linalg.transpose"), Step("linalg.broadcast")]


def _shaped(values: list[Value] | tuple[Value, ...]) -> list[Value]:
    return [value for value in values if not isinstance(value.type, ScalarType)]


def _some_step(value: Value, random: Random) -> Step:
    if isinstance(value.type, VectorType | MemRefType):
        return one_of(random, drawable_steps("vector" if isinstance(value.type, VectorType) else "memref"))
    return one_of(random, [*drawable_steps("tensor", "linalg"), *_NAMED_STEPS])


def _spliced(body: Block, at: int, build: ProgramBuilder, old: Value, new: Value, random: Random) -> Block:
    """The built ops go before op number `at`, and from there on `new` takes the place of `old`."""
    stand_in = replace(old)
    rest = rewritten(replace(body, arguments=(), ops=body.ops[at:]), {old: stand_in})
    body = replace(rest, arguments=(*body.arguments, *build.arguments), ops=(*body.ops[:at], *build.ops, *rest.ops))
    if stand_in not in replace(rest, yields=()).used_values:
        return Repair(rewritten(body, {stand_in: new}), random).repaired(everywhere=True)
    if type(old.type) is not type(new.type) or element_type(old.type) != element_type(new.type):
        raise CannotEditError
    return Repair(replace(body, arguments=(*body.arguments, stand_in)), random).spliced(stand_in, new)


def op_put_after(body: Block, random: Random) -> Block:
    at = one_of(random, [at for at, op in enumerate(body.ops) if _shaped(op.results)])
    old, build = random.choice(_shaped(body.ops[at].results)), ProgramBuilder(RandomDraw(random), _SCOPE)
    return _spliced(body, at + 1, build, old, _some_step(old, random)(build, old), random)


def op_put_before(body: Block, random: Random) -> Block:
    old, build = one_of(random, _shaped(body.arguments)), ProgramBuilder(RandomDraw(random), _SCOPE)
    shape = list(static_shape(old.type))
    # A reshape or a slice needs a source of another rank.
    if (change := random.choice((0, 0, 1, -1))) > 0:
        shape.insert(random.randint(0, len(shape)), random.choice((1, 2, None)))
    elif change and shape:
        shape.pop(random.randrange(len(shape)))
    source = build.argument(with_shape(old.type, shape))
    return _spliced(body, 0, build, old, _some_step(old, random)(build, source), random)


def op_drawn_anew(body: Block, random: Random) -> Block:
    at = one_of(random, [at for at, op in enumerate(body.ops) if isinstance(op, Sized) and len(op.results) == 1])
    op, build = body.ops[at], ProgramBuilder(RandomDraw(random), _SCOPE)
    new = Step(op.name)(build, one_of(random, _shaped(op.reads)[:1]))
    return _spliced(replace(body, ops=body.ops[:at] + body.ops[at + 1 :]), at, build, op.results[0], new, random)


def argument_made_a_constant_or_a_fill(body: Block, random: Random) -> Block:
    old, build = one_of(random, body.arguments), ProgramBuilder(RandomDraw(random), _SCOPE)
    if isinstance(old.type, MemRefType):
        raise CannotEditError
    if type(old.type) is TensorType and (None in old.type.shape or random.random() < 0.5):
        new = build.destination(old.type)
    else:
        new = build.value(Constant, old.type, some_elements(old.type, random))
    arguments = tuple(one for one in (*body.arguments, *build.arguments) if one is not old)
    return rewritten(replace(body, arguments=arguments, ops=(*build.ops, *body.ops)), {old: new})


def another_operand(body: Block, random: Random) -> Block:
    """An earlier value of the same type, or a new argument."""
    at = one_of(random, [at for at, op in enumerate(body.ops) if op.reads])
    op, earlier = body.ops[at], [*body.arguments, *(result for op in body.ops[:at] for result in op.results)]
    used = (value for block in op.blocks for value in earlier if value in block.used_values)
    old = random.choice([*op.reads, *used])
    fresh = Value(old.type)
    new = random.choice([fresh, *(value for value in earlier if value.type == old.type and value is not old)])
    changed = mapped(op, lambda value: new if value is old else value, lambda block: rewritten(block, {old: new}))
    return replace(body, arguments=(*body.arguments, fresh), ops=(*body.ops[:at], changed, *body.ops[at + 1 :]))


def second_use(body: Block, random: Random) -> Block:
    values = [result for op in body.ops for result in _shaped(op.results) if result not in body.yields]
    return replace(body, yields=(*body.yields, one_of(random, values)))


def another_permutation_or_grouping(body: Block, random: Random) -> Block:
    fields = [(op, name) for op in body.walk() if isinstance(op, Sized) for name in op.own_fields()]
    op, name = one_of(random, [(op, name) for op, name in fields if _is_arrangement(op, getattr(op, name))])
    changes: dict[str, Any] = {name: _rearranged(op, getattr(op, name), random)}
    changed = replace(op, **changes)
    return Repair(with_op_replaced(body, op, changed), random).repaired(everywhere=True)


def _is_arrangement(op: Op, content: object) -> bool:
    """A list of dims, of groups of dims, or of indexing maps. Lists of sizes are tied to the dims by rules."""
    if not isinstance(content, tuple) or not content or isinstance(op, Constant):
        return False
    if isinstance(op, Structured):
        return content is op.maps and op.name in (GENERIC, "linalg.transpose")
    is_entries = any(content is getattr(op, place.field) for place in mixed_entries(op))
    return len(content) > 1 and not is_entries and all(isinstance(one, int | tuple) for one in content)


def _rearranged(op: Op, content: tuple[Any, ...], random: Random) -> tuple[Any, ...]:
    if isinstance(op, Structured):
        at = random.randrange(len(content)) if op.name == GENERIC else 0
        return (*content[:at], tuple(random.sample(content[at], len(content[at]))), *content[at + 1 :])
    if isinstance(content[0], tuple):
        return one_of(random, groupings(sum(map(len, content)), len(content)))
    return tuple(random.sample(content, len(content)))


def input_broadcast(body: Block, random: Random) -> Block:
    """An input of a generic loses a dim, or has a unit dim that it reads at 0."""
    generics = [op for op in body.ops if isinstance(op, Structured) and op.name == GENERIC]
    op, at = one_of(random, [(op, at) for op in generics for at, value in enumerate(op.inputs) if rank(value)])
    dim, is_kept = random.randrange(rank(op.inputs[at])), random.random() < 0.4
    shape, map_ = static_shape(op.inputs[at].type), op.maps[at]
    new = Value(with_shape(op.inputs[at].type, (*shape[:dim], *[1] * is_kept, *shape[dim + 1 :])))
    narrow: affine.Map = (*map_[:dim], *[0] * is_kept, *map_[dim + 1 :])
    inputs, maps = (*op.inputs[:at], new, *op.inputs[at + 1 :]), (*op.maps[:at], narrow, *op.maps[at + 1 :])
    if (changed := replace(op, inputs=inputs, maps=maps)).why_unmodelled():
        raise CannotEditError
    return with_op_replaced(replace(body, arguments=(*body.arguments, new)), op, changed)
