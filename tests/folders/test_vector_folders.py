"""Audits of vector ops that the catalog has no folder for."""

import pytest

import prover
from prover.rules import Dialect, every, folder, require

vector = Dialect("vector")

SLICES = "source = vector.extract_strided_slice(x); op = vector.extract_strided_slice(source)"


@folder(SLICES, max_rank=2)
def offsets_add_up(x, source, op):
    require(len(op.offsets) == len(source.offsets))
    return vector.extract_strided_slice(x, map(sum, zip(source.offsets, op.offsets, strict=True)), op.sizes, op.strides)


@folder(SLICES, max_rank=2, expected="refuted")
def first_offsets_forgotten(x, source, op):
    require(len(op.offsets) == len(source.offsets))
    return vector.extract_strided_slice(x, op.offsets, op.sizes, op.strides)


@folder("source = vector.insert(part, x); op = vector.extract(source)", max_rank=2)
def extract_of_insert(part, source, op):
    require(len(op.position) == len(source.position))
    require(every(a == b for a, b in zip(op.position, source.position, strict=True)))
    return part


@folder("op = vector.interleave(a, b)", max_rank=1, expected="refuted")
def interleave_commutes(a, b):
    return vector.interleave(b, a)


@pytest.mark.parametrize("rule", [offsets_add_up, first_offsets_forgotten, extract_of_insert, interleave_commutes])
def test_verdict(rule):
    result = prover.audit(rule, jobs=1)
    assert result.verdict == result.expected, result.reason


@folder("op = vector.shuffle(a, b)", max_rank=1)
def any_shuffle(op):
    return op.clone()


def test_an_op_of_which_only_some_are_drawn_is_not_proved():
    assert prover.audit(any_shuffle, jobs=1).verdict == "unsupported"
