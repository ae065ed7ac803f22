"""Runs the examples at the end of each rule."""

import re

import pytest

from cccl_fix.checker.rules import all_rules
from tests import projects

# A macro's definition, or the pragmas that silence what an attribute draws.
GENERATED = re.compile(r"^(//.*\n)*#if.*(CCCL_FIX_|__NVCC_DIAG_PRAGMA).*\n(.+\n)*?#endif\n\n", re.M)


def examples(kind):
    return [
        pytest.param(name, example, id=f"{name}-{number}")
        for name, rule in all_rules().items()
        for number, example in enumerate(getattr(rule, kind), 1)
    ]


@pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())
def test_a_rule_has_several_examples_of_each_kind(rule):
    assert min(len(rule.invalid), len(rule.valid)) >= 2


@pytest.mark.parametrize(("rule", "example"), examples("invalid"))
def test_invalid_code_is_reported_and_fixed(rule, example, tmp_path):
    projects.write(tmp_path, {example.path: example.text})
    [finding] = projects.check(tmp_path, select=(rule,)).findings
    assert finding.fix, finding.no_fix_reason
    assert finding.fix.applicability == ("safe" if example.is_safe else "unsafe"), finding.fix
    assert projects.apply(tmp_path, unsafe=True, select=(rule,)).remaining.is_clean
    fixed = (tmp_path / example.path).read_text()
    assert GENERATED.sub("", fixed) == example.fixed_text


@pytest.mark.parametrize(("rule", "example"), examples("valid"))
def test_valid_code_is_not_reported(rule, example, tmp_path):
    projects.write(tmp_path, {example.path: example.text})
    report = projects.check(tmp_path, select=(rule,))
    assert (report.findings, report.unanalyzed) == ((), ())
