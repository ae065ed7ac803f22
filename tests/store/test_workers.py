"""Workers that run ahead change how long a run takes, and nothing else."""

import os
import signal

import pytest

from cccl_fix import api
from cccl_fix.checker import running
from cccl_fix.options import Options
from cccl_fix.store import index, workers
from tests import projects

HEADER = """\
#pragma once
#include "shared.cuh"
namespace n@ {
constexpr int steps[] = {1, @};
template <class T> __global__ void kernel(T* item) { *item = steps[*item]; }
template <class K> void pass_on(K kernel) { launch(kernel); }
inline void go() { pass_on(kernel<int>); }
}
"""
COUNT = 130


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {f"f{n}.cuh": HEADER.replace("@", str(n)) for n in range(COUNT)}
    files["shared.cuh"] = "#pragma once\ntemplate <class K> void launch(K k) { k<<<1, 1>>>(0); }\n"
    return projects.write(tmp_path_factory.mktemp("project"), files)


def check(root, cores, *, use_cache=False):
    """The report, and how many answers this process had to extract."""
    with pytest.MonkeyPatch.context() as patch:
        extracted, answer = [], index.answer
        patch.setattr(running, "core_count", lambda: cores)
        patch.setattr(index, "answer", lambda *asked: extracted.append(1) or answer(*asked))
        return api.check(root, Options(use_cache=use_cache), rehearse=False), len(extracted)


@pytest.fixture(scope="module")
def alone(root):
    report, extracted = check(root, 1)
    assert len(report.findings) == 3 * COUNT + 1
    return report, extracted


@pytest.mark.parametrize("cores", [2, 16])
def test_workers_spare_work_and_leave_the_report_alone(root, alone, cores):
    report, extracted = check(root, cores)
    assert report == alone[0]
    assert extracted < alone[1]


def test_what_workers_sent_is_saved(root, alone):
    assert check(root, 16, use_cache=True)[0] == alone[0]
    report = api.check(root, Options(ignore="kernel-without-body"), rehearse=False)
    assert report.findings == alone[0].findings


@pytest.mark.parametrize(
    "failure", [lambda *_: os.kill(os.getpid(), signal.SIGKILL), lambda *_: 1 / 0]
)
def test_a_worker_that_fails_costs_only_time(root, alone, failure, monkeypatch):
    monkeypatch.setattr(workers, "_extract", failure)
    assert check(root, 4) == alone


def test_no_process_for_a_worker_costs_only_time(root, alone, monkeypatch):
    def refuse(_):
        raise BlockingIOError

    monkeypatch.setattr(workers, "Isolated", refuse)
    assert check(root, 4) == alone
