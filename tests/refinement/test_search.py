"""Wrong rewrites for which the solver's own models are of no use."""

import pytest

from tests.support import assert_verdict, function


@pytest.mark.parametrize(("op", "other"), [("addi", "xori"), ("addi", "ori"), ("andi", "minui")])
def test_a_bitwise_op_on_index_is_told_from_an_arithmetic_one(op, other):
    def program(name):
        return function(
            "(%n: index) -> index", "%c = arith.constant 6 : index", f"%r = arith.{name} %n, %c : index", "return %r"
        )

    assert_verdict("refuted", program(op), program(other))
