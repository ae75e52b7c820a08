"""A large loop nest is checked only at a sample of its iterations."""

import pytest

from prover.interpreter.function import run
from prover.interpreter.machine import Monitor
from prover.interpreter.values import Tensor, UndefinedError
from tests.support import function, generic, read_function


def test_an_access_that_the_sample_missed_is_undefined_where_it_is_read():
    row = "tensor<4097xi32>"
    copy = generic("%r", "(i) -> (i - i mod 4 * 2); (i) -> (i)", [f"%x: {row}"], [f"%x: {row}"], "yield %in0")
    program = read_function(function(f"(%x: {row}) -> {row}", copy, "return %r"))
    (result,) = run(program, [Tensor((4097,), lambda index: index[0])], Monitor())
    assert result[(5,)] == 3
    with pytest.raises(UndefinedError, match=r"iteration \[3\] accesses position -3"):
        result[(3,)]
