"""`linalg.generic` as a folder sees and builds it, with a body that is opaque or given."""

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects import shape_rules
from prover.dialects.linalg.structured import LoopIndex as LoopIndexOp
from prover.folders.dsl.indices import Index, IndexLike, LoopIndex, as_index
from prover.folders.dsl.nodes import Node
from prover.folders.dsl.shapes import Type, known_type
from prover.folders.dsl.symbols import Condition, Symbolic, Truth, every
from prover.folders.dsl.tensors import Value, as_value
from prover.ir import ops
from prover.ir.types import element_type

Maps = tuple[tuple[int, ...], ...]


class Element(Node):
    """A scalar inside a body."""

    def __init__(self, type_: Type) -> None:
        self._type = type_


class Body(Symbolic):
    """What a linalg op computes in one iteration. Call it to use it inside a new body.

    `Body(text)` gives one: the text is a `func.func` from the elements of the inputs to that of the result.
    """

    def __init__(self, text: str) -> None:
        self._text = text

    def __reduce__(self) -> tuple[type["Body"], tuple[str]]:
        return Body, (self._text,)

    @cached_property
    def _block(self) -> ops.Block | None:
        """Its arguments are the inputs and the output. None if the body is opaque."""
        from prover.ir.source import Chunk
        from prover.mlir.reader import read_functions

        contents = [found.content for found in read_functions(Chunk("<body>", self._text)).values()]
        if len(contents) == 1 and isinstance(contents[0], Exception):
            raise contents[0]
        if len(contents) != 1 or not isinstance(contents[0], ops.Function) or len(contents[0].body.yields) != 1:
            raise ValueError("a body is one `func.func` with one result")
        body = contents[0].body
        return ops.Block((*body.arguments, ops.Value(body.yields[0].type)), body.ops, body.yields)

    @cached_property
    def _types(self) -> list[Type]:
        """Of the inputs, then of the output."""
        assert self._block
        return [known_type(element_type(argument.type)) for argument in self._block.arguments]

    @cached_property
    def _traits(self) -> tuple[Term, ...]:
        assert self._block
        live = self._block.cone([0], with_partial_ops=True)
        uses_index = any(isinstance(op, LoopIndexOp) for op in live.walk())
        return tuple(map(logic.truth, (live.is_total, uses_index, live.arguments[-1] in live.used_values)))

    @property
    def is_speculatable(self) -> Condition:
        """Defined for all operands: it does not divide integers, for one."""
        return Condition(self._traits[0])

    @property
    def uses_index(self) -> Condition:
        return Condition(self._traits[1])

    @property
    def reads_output(self) -> Condition:
        return Condition(self._traits[2])

    # How many loops the op has that this is the body of.
    _loop_count: int | None = None

    def __call__(
        self, inputs: Iterable[Element], output: Element | None = None, index: Iterable[IndexLike] | None = None
    ) -> Element:
        """`output` and `index` may be left out where the body does not use them."""
        inputs, index = tuple(inputs), None if index is None else tuple(map(as_index, index))
        if not all(isinstance(element, Element) for element in (*inputs, *([] if output is None else [output]))):
            raise TypeError("a body takes the elements that the new body is given, not tensors")
        if len(inputs) != len(self._types) - 1:
            raise TypeError(f"the body takes {len(self._types) - 1} inputs, not {len(inputs)}")
        if output is None and self.reads_output:
            raise ValueError("the body reads its output, and none is given")
        if (index is None or len(index) != self._loop_count) and self.uses_index:
            raise ValueError(f"the body uses the loop indices, and needs {self._loop_count} of them")
        return Call(self, inputs, output, index if index is not None and len(index) == self._loop_count else ())


class MatchedBody(Body):
    def __init__(self, block: ops.Block, loop_count: int) -> None:
        self._block, self._loop_count = block, loop_count


class OpaqueBody(Body):
    """Any body at all: an unknown value, an unknown condition for being defined."""

    def __init__(self, number: int, types: list[Type], traits: tuple[Term, ...], loop_count: int) -> None:
        self._block, self._number, self._types, self._traits, self._loop_count = None, number, types, traits, loop_count


class CopyBody(Body):
    def __init__(self) -> None:
        self._traits = (logic.TRUE, logic.FALSE, logic.FALSE)

    def __call__(
        self, inputs: Iterable[Element], output: Element | None = None, index: Iterable[IndexLike] | None = None
    ) -> Element:
        (element,) = inputs
        return element


class Call(Element):
    def __init__(self, body: Body, inputs: Sequence[Element], output: Element | None, index: Sequence[Index]) -> None:
        super().__init__(body._types[-1])
        self._body, self._inputs, self._output, self._index = body, inputs, output, index
        self._operands = (*inputs, *([] if output is None else [output]), *index)

    def _verifies(self) -> Truth:
        fits = [element._type == type_ for element, type_ in zip(self._inputs, self._body._types, strict=False)]
        if self._output is not None:
            fits.append(~self._body.reads_output | (self._output._type == self._type))
        return every(fits)


BodyBuilder = Callable[[list[Element], Element, list[Index]], Element]


class Generic(Value):
    """A `linalg.generic` with one result. A map lists the loop that indexes each dim; the output's map is last."""

    body: Body

    def __init__(self, inputs: Sequence[Value], output: Value, maps: Maps, build: BodyBuilder) -> None:
        super().__init__(output.shape, output.element)
        self.inputs, self.output, self.operands, self.maps = tuple(inputs), output, (*inputs, output), maps
        self.loop_count = 1 + max((loop for map_ in maps for loop in map_), default=-1)
        self._arguments = [Element(operand.element) for operand in self.operands]
        self._loops: list[Index] = [LoopIndex(loop) for loop in range(self.loop_count)]
        self._yielded = build(self._arguments[:-1], self._arguments[-1], list(self._loops))
        if not isinstance(self._yielded, Element):
            raise TypeError(f"a body must return an element, not a {type(self._yielded).__name__}")
        self._operands = (*self.operands, self._yielded)

    def position_of(self, operand: Value) -> int:
        """Where an operand that the pattern names stands among `operands` and `maps`."""
        return [id(own) for own in self.operands].index(id(operand))

    def _verifies(self) -> Truth:
        fits = shape_rules.generic([operand.shape._for_rules for operand in self.operands], self.maps)
        return every([self._yielded._type == self.element, shape_rules.holds(fits)])


def generic(inputs: Iterable[Value], output: Value, maps: Iterable[Iterable[int]], body: BodyBuilder) -> Value:
    """Builds a `linalg.generic`. `body(inputs, output, index)` gives the element that one iteration yields."""
    loops = tuple(tuple(map(operator.index, map_)) for map_ in maps)
    if any(loop < 0 for map_ in loops for loop in map_):
        raise ValueError("loops count from 0")
    return Generic([as_value(value) for value in inputs], as_value(output), loops, body)
