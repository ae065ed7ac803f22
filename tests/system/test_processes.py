"""Work in other processes: what comes back, and what happens when one dies."""

import multiprocessing
import os
import signal
import time

import pytest

from cccl_fix.errors import CcclFixError
from cccl_fix.system.processes import Isolated, Pool, WorkerError


def pool_of(work):
    pool = Pool(work)
    pool.workers = 2
    return pool


def test_a_pool_keeps_the_order_and_uses_other_processes():
    def work(number):
        time.sleep(0.01)
        return number, os.getpid()

    pool = pool_of(work)
    numbers, pids = zip(*pool.map(range(40)), strict=True)
    pool.close()
    assert numbers == tuple(range(40))
    assert len(set(pids)) > 1


def test_a_killed_worker_is_an_error():
    parent = os.getpid()

    def work(_):
        if os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.2)
        return 1

    pool = pool_of(work)
    with pytest.raises(CcclFixError, match="out of memory"):
        list(pool.map(range(3)))
    pool.close()


def test_an_isolated_process_hands_back_values_and_errors():
    assert Isolated(lambda: bytes(1 << 20)).result(30) == bytes(1 << 20)
    with pytest.raises(ZeroDivisionError):
        Isolated(lambda: 1 / 0).result(30)
    with pytest.raises(WorkerError, match="did not finish"):
        Isolated(lambda: time.sleep(30)).result(0.05)


def test_an_isolated_process_ends_before_a_large_result_is_taken():
    others = multiprocessing.active_children()
    isolated = Isolated(lambda: bytes(1 << 24))
    for process in set(multiprocessing.active_children()).difference(others):
        process.join(30)
        assert process.exitcode == 0
    assert len(isolated.result(30)) == 1 << 24


def seven_from_a_child():
    return Isolated(lambda: 7).result(30)


def test_a_caller_s_own_pool_worker_can_have_workers():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(seven_from_a_child) == 7
