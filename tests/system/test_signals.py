"""Ctrl-C at the worst moments ends a run at once, with one line."""

import subprocess
import sys
from textwrap import dedent

import pytest

# It stands in for a command, so that all else is as in a real run.
PROGRAM = """
import os, signal, sys, threading, time
from cccl_fix.cli import explain
from cccl_fix.cli.main import run
from cccl_fix.system.processes import Isolated, Pool

def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.05)

def isolated():
    Isolated(lambda: time.sleep(0.2)).result(30)

def pooled():
    pool = Pool(abs)
    pool.workers = 3
    try:
        list(pool.map(range(1, 9)))
    finally:
        pool.close()

def command(_):
    exec({body!r}, globals())
    return 0

explain.main = command
sys.argv[1:] = ["explain"]
sys.exit(run())
"""
INTERRUPTED = (130, "cccl-fix: interrupted\n")


def outcome(body):
    program = [sys.executable, "-X", "utf8", "-c", PROGRAM.format(body=dedent(body))]
    done = subprocess.run(program, capture_output=True, text=True, timeout=20)
    return done.returncode, done.stderr


@pytest.mark.parametrize("fork", ["isolated()", "pooled()"])
@pytest.mark.parametrize("moment", ["before", "after_in_parent"])
def test_ctrl_c_during_a_fork_is_not_lost(moment, fork):
    assert outcome(f"os.register_at_fork({moment}=press_ctrl_c); {fork}") == INTERRUPTED


@pytest.mark.parametrize("fork", ["isolated()", "pooled()"])
def test_a_new_worker_takes_no_notice_of_ctrl_c(fork):
    assert outcome(f"os.register_at_fork(after_in_child=press_ctrl_c); {fork}") == (0, "")


def test_a_signal_is_held_back_although_another_thread_can_take_it():
    body = """
        from cccl_fix.system.signals import signals_held_back
        threading.Thread(target=time.sleep, args=(30,), daemon=True).start()
        with signals_held_back():
            press_ctrl_c()
            print("finished", file=sys.stderr)
    """
    assert outcome(body) == (130, "finished\ncccl-fix: interrupted\n")


def test_ctrl_c_in_a_finalizer_is_not_lost():
    body = """
        class Pipe:
            def __del__(self):
                press_ctrl_c()
        Pipe()
        time.sleep(5)
    """
    assert outcome(body) == INTERRUPTED


def test_an_interrupted_run_does_not_wait_for_a_worker():
    assert outcome("worker = Isolated(lambda: time.sleep(60)); press_ctrl_c()") == INTERRUPTED
