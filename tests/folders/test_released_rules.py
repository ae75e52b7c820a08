from dataclasses import replace

import pytest

from prover.rules import Rule
from tests.folding import audit_here
from tests.rules_v1 import casts, elementwise, slices

RULES = {
    rule.name: rule for module in (casts, elementwise, slices) for rule in vars(module).values() if type(rule) is Rule
}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_of_the_first_release_keeps_its_verdict(name):
    result = audit_here(replace(RULES[name], _max_rank=1, _max_inputs=1))
    assert result.verdict == result.expected, result.reason
