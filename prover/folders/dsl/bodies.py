"""The bodies of ops: what a folder may ask of one, and how it uses one inside a new body."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple, overload

from prover.algebra import logic
from prover.algebra.terms import Term
from prover.dialects.linalg.structured import LoopIndex
from prover.folders.dsl.indices import Index, IndexLike, as_index
from prover.folders.dsl.nodes import Element, Part
from prover.folders.dsl.symbols import Condition, Number, Symbolic, Truth, every, some
from prover.folders.dsl.types import Type, element_code, known_type
from prover.ir import ops
from prover.ir.graph import defined_values
from prover.ir.source import Chunk
from prover.ir.types import INDEX, element_type


def scalar(type_: Type) -> Element:
    return Index() if type_._code.constant == element_code(INDEX) else Element(type_)


class Computed(NamedTuple):
    """The body computes what it yields. `first` is the first of its results that has this value."""

    first: int


# What a body yields as one result: the argument at a position, a value from outside, or one that it computes.
Yield = int | Element | Computed


class Body(Symbolic):
    """What an op computes at one point. Call it to use it inside a new body, or on any scalars.

    `Body(text)` gives one: the text is a `func.func` from the elements of the inputs to that of the result.
    """

    # How many of the arguments are the outputs of a linalg op, and how many loops that has.
    _output_count = 1
    _loop_count: int | None = None
    # Gives the node for a value from outside.
    _outside: Callable[[ops.Value], Element]

    def __init__(self, text: str) -> None:
        self._text = text

    def __reduce__(self) -> tuple[type["Body"], tuple[str]]:
        return Body, (self._text,)

    @cached_property
    def _block(self) -> ops.Block:
        # Only a rule file that gives a body pays for loading MLIR.
        functions = import_module("prover.mlir.reader").read_functions(Chunk("<body>", self._text))
        contents = [found.content for found in functions.values()]
        if len(contents) == 1 and isinstance(contents[0], Exception):
            raise contents[0]
        if len(contents) != 1 or not isinstance(contents[0], ops.Function) or len(contents[0].body.yields) != 1:
            raise ValueError("a body is one `func.func` with one result")
        body = contents[0].body
        return ops.Block((*body.arguments, ops.Value(body.yields[0].type)), body.ops, body.yields)

    @cached_property
    def _types(self) -> list[Type]:
        """Of the arguments."""
        return [known_type(element_type(argument.type)) for argument in self._block.arguments]

    @cached_property
    def _result_types(self) -> list[Type]:
        return [known_type(element_type(value.type)) for value in self._block.yields]

    @cached_property
    def _live(self) -> ops.Block:
        return self._block.cone(range(len(self._block.yields)), with_partial_ops=True)

    @property
    def _input_count(self) -> int:
        return len(self._types) - self._output_count

    def _is_total(self) -> Term:
        return logic.truth(self._live.is_total)

    def _uses_index(self) -> Term:
        return logic.truth(any(isinstance(op, LoopIndex) for op in self._live.walk()))

    def _uses(self, position: int) -> Term:
        return logic.truth(self._live.arguments[position] in self._live.used_values)

    def _yield(self, result: int) -> Yield:
        block, value = self._block, self._block.yields[result]
        if value in block.arguments:
            return block.arguments.index(value)
        return Computed(block.yields.index(value)) if value in defined_values(block) else self._outside(value)

    @property
    def is_speculatable(self) -> Condition:
        """Defined for all operands: it does not divide integers, for one."""
        return Condition(self._is_total())

    @property
    def uses_index(self) -> Condition:
        return Condition(self._uses_index())

    @property
    def reads_output(self) -> Condition:
        return some(map(self.uses, range(self._input_count, len(self._types))))

    def uses(self, position: int) -> Condition:
        """Whether the argument at this position counts. Those of a linalg op are its inputs, then its outputs."""
        return Condition(self._uses(range(len(self._types))[position]))

    def yielded_argument(self, result: int = 0) -> int | None:
        """The position of the argument that it yields as it is."""
        return found if isinstance(found := self._yield(result), int) else None

    def yielded_value(self, result: int = 0) -> Element | None:
        """The value from outside of the op that it yields as it is."""
        return found if isinstance(found := self._yield(result), Element) else None

    def yields_same(self, one: int, other: int) -> bool:
        a, b = self._yield(one), self._yield(other)
        return isinstance(a, Element) == isinstance(b, Element) and bool(a == b)

    @overload
    def __call__(
        self, inputs: Iterable[Any], output: Element | None = None, index: Iterable[IndexLike] | None = None
    ) -> Element: ...
    @overload
    def __call__(
        self, inputs: Iterable[Any], output: Sequence[Element | None], index: Iterable[IndexLike] | None = None
    ) -> list[Element]: ...
    def __call__(self, inputs: Iterable[Any], output: Any = None, index: Iterable[IndexLike] | None = None) -> Any:
        """What the body does not use may be None. Given a list of outputs, it gives a list of results."""
        is_list = isinstance(output, list | tuple)
        given = [as_index(value) if isinstance(value, int | Number) else value for value in inputs]
        if len(given) != self._input_count:
            raise TypeError(f"the body takes {self._input_count} inputs, not {len(given)}")
        arguments = [*given, *(output if is_list else [output] * self._output_count)]
        if len(arguments) != len(self._types) or (len(self._result_types) != 1 and not is_list):
            raise TypeError(f"the body has {self._output_count} outputs, and takes a list of that many")
        if not all(value is None or isinstance(value, Element) for value in arguments):
            raise TypeError("a body takes the elements that the new body is given, not tensors")
        for position, value in enumerate(arguments):
            if value is None and self.uses(position):
                what = "reads its output" if position >= len(given) else f"uses input {position}"
                raise ValueError(f"the body {what}, and none is given")
        loops = () if index is None else tuple(map(as_index, index))
        if len(loops) != self._loop_count and self.uses_index:
            raise ValueError(f"the body uses the loop indices, and needs {self._loop_count} of them")
        call = Call(self, arguments, loops if len(loops) == self._loop_count else ())
        return call.results if is_list else call.results[0]


class BlockBody(Body):
    """The body of an op of a program, or the one that an op has by its name."""

    def __init__(self, block: ops.Block, output_count: int, loop_count: int) -> None:
        self._block, self._output_count, self._loop_count = block, output_count, loop_count


class Call(Part):
    def __init__(self, body: Body, arguments: Sequence[Element | None], index: Sequence[Index]) -> None:
        self.body, self.arguments, self.index = body, arguments, index
        self._parts = (*(value for value in arguments if value is not None), *index)
        self.results = list(map(scalar, body._result_types))
        for number, result in enumerate(self.results):
            result._parts, result._number = (self,), number

    def _verifies(self) -> Truth:
        given = ((at, value) for at, value in enumerate(self.arguments) if value is not None)
        fits = ((at, value.element == self.body._types[at]) for at, value in given)
        # Asking whether an argument is used makes an audit tell the two cases apart, so it asks only if it must.
        return every(fit if fit._term is logic.TRUE else fit | ~self.body.uses(at) for at, fit in fits)


class Region(Part):
    """A body in its op. `build` gets the arguments and the loop indices, and gives what is yielded."""

    def __init__(self, types: Sequence[Type], loop_count: int, build: Callable[..., Any], body: Body | None) -> None:
        self.arguments, self.loops = list(map(scalar, types)), [Index() for _ in range(loop_count)]
        for given in (*self.arguments, *self.loops):
            given._is_argument = True
        yielded = build(list(self.arguments), list(self.loops))
        each = yielded if isinstance(yielded, list | tuple) else [yielded]
        self.yielded = tuple(as_index(value) if isinstance(value, int | Number) else value for value in each)
        if wrong := [value for value in self.yielded if not isinstance(value, Element)]:
            raise TypeError(f"a body must return an element, not a {type(wrong[0]).__name__}")
        self._parts, self._body = self.yielded, body

    @staticmethod
    def of(body: Body) -> "Region":
        """That of a matched op."""
        return Region(body._types, body._loop_count or 0, lambda *given: Call(body, *given).results, body)
