"""The value of a term on one input, from the definitions alone. It knows integers, folds and recurrences."""

import itertools
import math
import operator
from functools import cache

from prover.algebra.folds import Fold
from prover.algebra.terms import Poly
from prover.ir.types import to_signed

_PLAIN = {
    "true": lambda: True,
    "false": lambda: False,
    ">=0": lambda a: a >= 0,
    "=0": lambda a: a == 0,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "quotient": lambda a, b: a // b if b > 0 else 0,
    "bvxor": operator.xor,
    "bvand": operator.and_,
    "bvor": operator.or_,
    "product": lambda *factors: math.prod(factors),
}
# What an argument holds outside of its range, on which nothing may depend.
_JUNK = 12345


class Valuation:
    """`variables` has numbers, and for the name of a carried tensor a function. `arguments` are lists, None poison."""

    def __init__(self, variables, arguments):
        self._variables, self._arguments, self._known = variables, arguments, {}

    def __call__(self, node):
        if isinstance(node, Poly):
            return sum(scale * math.prod(map(self, monomial)) for monomial, scale in node.terms.items())
        if node not in self._known:
            self._known[node] = self._value(node)
        return self._known[node]

    def _with(self, variables):
        return Valuation({**self._variables, **variables}, self._arguments)

    def _value(self, term):
        is_flag = term.bounds is None
        match term.op.partition(".")[0]:
            case "var":
                return self._variables[term]
            case "ite":
                return self(term.args[1 if self(term.args[0]) else 2])
            case "wrap":
                return to_signed(self(term.args[0]), term.data)
            case "read":
                elements, at = self._arguments[term.data], self(term.args[0])
                element = elements[at] if 0 <= at < len(elements) else _JUNK
                return element is None if is_flag else element or 0
            case "fold":
                return self._fold(Fold(term)) if term.op == "fold" else self(term.args[0])[2 * term.data + is_flag]
            case "carried":
                return self._variables[term.args[0].atom](tuple(map(self, term.args[1:])))[is_flag]
            case "iterated":
                # A parameter may be the name of a tensor that an outer loop carries.
                return self._iterated(term.data, *(self(arg.atom or arg) for arg in term.args))[is_flag]
        return _PLAIN[term.op](*map(self, term.args))

    def _fold(self, fold):
        state = list(map(self, fold.start))
        for point in itertools.product(*(range(self(size)) for size in fold.sizes)):
            inside = self._with(dict(zip(fold.signature.bound_variables(), (*point, *state), strict=True)))
            state = list(map(inside, fold.step))
        return state

    def _iterated(self, template, count, *rest):
        loop, parameters = template.recurrence, dict(zip(template.parameters, rest[template.rank :], strict=True))

        @cache
        def element(strand, count, index):
            own = {variable.atom: at for variable, at in zip(strand.index, index, strict=True)}
            own |= {other.name: lambda at, other=other: element(other, count - 1, at) for other in loop.strands}
            inside = Valuation({**parameters, **own, loop.iteration.atom: count - 1}, self._arguments)
            return tuple(map(inside, strand.step if count > 0 else strand.start))

        return element(loop.strands[0], count, rest[: template.rank])
