from collections import Counter

from tests.generated.shapes import Shape, sample
from tests.generated.trial import verdicts


def test_fixes_do_no_harm_and_cure_most_faults(tmp_path):
    results = list(verdicts(sample(seed=1, count=80), tmp_path))
    assert [result for result in results if result[1] in ("harmed", "false all-clear")] == []
    tally = Counter(verdict for _, verdict, _ in results)
    assert tally["cured"] >= 0.8 * (tally["cured"] + tally["reported"]) > 0


def test_one_address_cures_the_members(tmp_path):
    shapes = [
        Shape(declared, "by name", passed, "under a flag", "bare", "force-inlined member")
        for declared in ("template", "static template", "static")
        for passed in ("chevrons", "runtime call", "helper")
    ]
    assert {verdict for _, verdict, _ in verdicts(shapes, tmp_path, unsafe=True)} == {"cured"}
