"""Fixes add up to changes of whole files."""

from random import Random

import pytest
from msgspec.structs import replace

from cccl_fix import api
from cccl_fix.errors import CcclFixError
from cccl_fix.findings import Edit, Finding, Fix, Report
from cccl_fix.rewrite.new_headers import NewHeaders
from cccl_fix.rewrite.planning import apply_edits, offsets_before, plan
from cccl_fix.rewrite.stamps import stamped
from tests import projects

DATA = bytes(range(20, 80))
NEW = b"\xff"


def findings_with_random_edits(seed):
    random = Random(seed)
    for number in range(25):
        start = random.randrange(55)
        edit = Edit("a", start, start + random.randrange(5), NEW * random.randrange(3))
        yield Finding(
            **dict.fromkeys(("rule", "path", "symbol", "message"), "a"),
            **dict.fromkeys(("start", "end", "line", "column"), 1),
            fix=Fix("", (edit,)),
            fingerprint=str(number),
        )


def planned(seed):
    findings = tuple(findings_with_random_edits(seed))
    report = stamped(Report(root="", findings=findings, sources={"a": DATA}))
    return report.findings, plan(report)


@pytest.mark.parametrize("seed", range(20))
def test_a_fix_waits_exactly_if_it_overlaps_one_that_was_taken(seed):
    findings, result = planned(seed)
    taken = []
    for finding in findings:
        (edit,) = finding.fix.edits
        overlaps = any(e != edit and e.start < edit.end and edit.start < e.end for e in taken)
        assert (finding in result.deferred) == overlaps
        taken += [] if overlaps else [edit]


@pytest.mark.parametrize("seed", range(20))
def test_each_byte_that_stays_is_traced_to_where_it_was(seed):
    edits = planned(seed)[1].edits
    before = offsets_before(edits)
    kept = [(at, byte) for at, byte in enumerate(apply_edits(DATA, edits)) if byte != NEW[0]]
    assert [before(at) for at, _ in kept] == [DATA.index(byte) for _, byte in kept]


LAUNCH = "template <class K> void launch(K k) { k<<<1, 1>>>(); }\n"


@pytest.fixture
def report(tmp_path):
    """Its fix edits a.cuh, and creates new.h."""
    files = {"a.cuh": LAUNCH, "cccl-fix.toml": 'support-header = "new.h"'}
    found = api.check(projects.write(tmp_path, files), rehearse=False)
    assert [change.old for change in plan(found).changes] == [LAUNCH.encode(), None]
    return found


def test_another_run_may_create_the_header_during_the_analysis(report, tmp_path, monkeypatch):
    (_, header), create = plan(report).changes, NewHeaders.create

    def create_and_be_overtaken(self, path, text):
        edits = create(self, path, text)
        (tmp_path / "new.h").write_bytes(header.new)
        return edits

    monkeypatch.setattr(NewHeaders, "create", create_and_be_overtaken)
    found = api.check(tmp_path, api.Options(use_cache=False), rehearse=False)
    assert all(finding.fix for finding in found.findings)


@pytest.mark.parametrize(
    "sources",
    [{"a.cuh": LAUNCH + "// Far from any edit.\n"}, {}, {"a.cuh": LAUNCH, "new.h": ""}],
    ids=["other bytes", "no file", "a file where one is created"],
)
def test_an_edit_is_refused_on_any_bytes_but_its_own(report, sources, tmp_path):
    sources = {str(tmp_path / name): text.encode() for name, text in sources.items()}
    with pytest.raises(CcclFixError, match="made for other contents"):
        plan(replace(report, sources=sources))


def test_an_edit_that_does_not_know_its_bytes_is_refused():
    findings = tuple(findings_with_random_edits(0))
    with pytest.raises(CcclFixError, match="made for other contents"):
        plan(Report(root="", findings=findings, sources={"a": DATA}))
