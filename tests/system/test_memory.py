"""A lack of memory is called that."""

import subprocess
import sys

import pytest

LOAD_WITH_LITTLE_ROOM = """
from clang import cindex
from cccl_fix.extract.clang import libclang
from cccl_fix.system.processes import prepare_to_crash
prepare_to_crash(8 << 20)
try:
    libclang.load()
except Exception as error:
    print(error)
"""


def test_no_room_for_libclang_is_not_blamed_on_its_install():
    said = subprocess.check_output([sys.executable, "-c", LOAD_WITH_LITTLE_ROOM], text=True)
    assert said == "out of memory while loading libclang\n"


def test_no_room_for_another_library_is_not_called_a_bug(command, monkeypatch):
    def load(_):
        raise ImportError("_core.so: failed to map segment from shared object")

    monkeypatch.setattr("cccl_fix.cli.explain.main", load)
    result = command("explain")
    assert (result.status, result.err) == (2, "cccl-fix: error: out of memory\n")


POOL_WITH_ROOM_FOR_THREADS = """
import sys, threading
from cccl_fix.system.processes import Pool, prepare_to_crash
threading.stack_size(256 << 20)
prepare_to_crash((int(sys.argv[1]) * 256 + 200) << 20)
pool = Pool(abs)
pool.workers = 3
print(*pool.map([-1, -2, -3]))
pool.close()
"""


@pytest.mark.parametrize("threads", ["0", "1"])
def test_a_pool_with_no_room_for_its_threads_works_alone(threads):
    program = [sys.executable, "-c", POOL_WITH_ROOM_FOR_THREADS, threads]
    assert subprocess.check_output(program, text=True, timeout=20) == "1 2 3\n"
