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
