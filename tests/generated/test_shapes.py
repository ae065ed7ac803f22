from collections import Counter

import pytest

from tests.generated import constant_trial, constants, kernel_trial, kernels
from tests.generated.judging import WRONG


@pytest.mark.parametrize(
    ("shapes", "trial"), [(kernels, kernel_trial), (constants, constant_trial)]
)
def test_fixes_do_no_harm_and_cure_most_faults(shapes, trial, tmp_path):
    results = list(trial.verdicts(shapes.sample(seed=1, count=80), tmp_path))
    assert [result for result in results if result[1] in WRONG] == []
    tally = Counter(verdict for _, verdict, _ in results)
    # The whole trial is held to 80%. A slice this small scatters around that.
    assert tally["cured"] >= 0.7 * (tally["cured"] + tally["reported"]) > 0


def test_one_address_cures_the_members(tmp_path):
    shapes = [
        kernels.Shape(declared, "by name", passed, "under a flag", "bare", "force-inlined member")
        for declared in ("template", "static template", "static")
        for passed in ("chevrons", "runtime call", "helper")
    ]
    assert {verdict for _, verdict, _ in kernel_trial.verdicts(shapes, tmp_path, unsafe=True)} == {
        "cured"
    }


def test_no_part_is_fixed_without_a_flag_whose_fix_is_unsafe(tmp_path, monkeypatch):
    # A flag that also guards an unknown call cannot be split safely.
    prelude = kernels.PRELUDE.replace("__builtin_trap()", "sched_yield()")
    monkeypatch.setattr(kernel_trial, "PRELUDE", f"#include <sched.h>\n{prelude}")
    repeated = ("never", "each time", "by a helper")
    sample = kernels.sample(seed=2, count=500)
    shapes = [s for s in sample if s.wrapped != "bare" and s.configured not in repeated][:80]
    results = list(kernel_trial.verdicts(shapes, tmp_path))
    assert [result for result in results if result[1] in WRONG] == []
    assert any(verdict == "reported" for _, verdict, _ in results)
