"""A file is wholly old or wholly new, whatever goes wrong."""

import errno
import os
import resource
import signal
import stat
import sys
import tempfile
import time
import traceback
from pathlib import Path

import pytest

from cccl_fix.errors import CcclFixError
from cccl_fix.findings import FileChange
from cccl_fix.rewrite.writing import write_changes
from tests.toolchain import run

OLD = {"a/one.h": b"one\r\n", "b/two.h": b"two \xe9"}
NEW = {"a/one.h": b"#include <z.h>\r\n", "b/two.h": b"#include <z.h>\n" * 999, "z/z.h": b"z\n"}
NOBODY = 65534


def make_tree(root):
    for name, data in OLD.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


@pytest.fixture
def root(tmp_path):
    return make_tree(tmp_path)


def changes(root):
    return [FileChange(str(root / name), OLD.get(name), new) for name, new in NEW.items()]


def write(root):
    write_changes(changes(root), str(root))


def files(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def start(action):
    """Runs `action` in a child process, which exits with 0 if it returns and 1 if it raises."""
    if pid := os.fork():
        return pid
    try:
        action()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def finish(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def before_call(name, number, action):
    """Runs `action` just before that call of `os.<name>`. For use in a child process."""
    real, calls = getattr(os, name), []

    def counting(*arguments, **keywords):
        calls.append(arguments)
        if len(calls) == number:
            action()
        return real(*arguments, **keywords)

    setattr(os, name, counting)


def test_changes_are_written_and_nothing_else_stays(root):
    write(root)
    assert files(root) == NEW


def test_the_mode_is_kept_and_the_time_stamp_moves(root):
    header = root / "a/one.h"
    header.chmod(0o751)
    os.utime(header, (1000, 1000))
    write(root)
    assert stat.S_IMODE(header.stat().st_mode) == 0o751
    assert header.stat().st_mtime > 1000


def test_owner_is_kept(root):
    owner = (NOBODY, NOBODY) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(root / "a/one.h", *owner)
    write(root)
    status = (root / "a/one.h").stat()
    assert (status.st_uid, status.st_gid) == owner


def test_a_new_file_gets_the_mode_of_any_other(root):
    usual = (root / "a/one.h").stat().st_mode
    write(root)
    assert (root / "z/z.h").stat().st_mode == usual


def test_a_header_that_gains_a_macro_is_written_before_its_users(root, monkeypatch):
    order, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda copy, to: order.append(replace(copy, to).name))
    new = {"a/one.h": b"HIDDEN one", "b/two.h": b"#define HIDDEN"}
    write_changes([FileChange(str(root / name), OLD[name], new[name]) for name in new], str(root))
    assert order == ["two.h", "one.h"]


def test_the_longest_file_name_works(tmp_path):
    header = tmp_path / ("x" * 253 + ".h")
    header.write_bytes(b"old")
    write_changes([FileChange(str(header), b"old", b"new")], str(tmp_path))
    assert files(tmp_path) == {header.name: b"new"}


def test_a_symbolic_link_stays_a_link(root):
    link = root / "link.h"
    link.symlink_to("a/one.h")
    through_link = FileChange(str(link), OLD["a/one.h"], NEW["a/one.h"])
    write_changes([through_link, *changes(root)], str(root))
    assert link.is_symlink()
    assert files(root) == NEW | {"link.h": NEW["a/one.h"]}


def test_links_that_need_different_fixes_are_refused(root):
    (root / "link.h").symlink_to("a/one.h")
    other = FileChange(str(root / "link.h"), OLD["a/one.h"], b"other")
    with pytest.raises(CcclFixError, match="different fixes"):
        write_changes([other, *changes(root)], str(root))
    assert (root / "a/one.h").read_bytes() == OLD["a/one.h"]


def test_hard_links_stay_linked_if_changed_alike_and_others_keep_the_old_bytes(root):
    for name in ("b/twin.h", "outside.h"):
        (root / name).hardlink_to(root / "a/one.h")
    twin = FileChange(str(root / "b/twin.h"), OLD["a/one.h"], NEW["a/one.h"])
    write_changes([*changes(root), twin], str(root))
    assert (root / "b/twin.h").samefile(root / "a/one.h")
    assert files(root) == NEW | {"b/twin.h": NEW["a/one.h"], "outside.h": OLD["a/one.h"]}


@pytest.mark.parametrize("name", ["b/two.h", "z/z.h"])
def test_a_file_that_changed_or_appeared_stops_every_write(root, name):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_bytes(b"the user's")
    with pytest.raises(CcclFixError, match=f"{name}: it changed since it was read"):
        write(root)
    assert files(root) == OLD | {name: b"the user's"}


def test_a_deleted_file_is_not_brought_back(root):
    (root / "b/two.h").unlink()
    with pytest.raises(CcclFixError, match="changed since it was read"):
        write(root)
    assert files(root) == {"a/one.h": OLD["a/one.h"]}


def test_a_save_while_the_copies_are_prepared_is_not_lost(root):
    def child():
        before_call("fsync", len(NEW), lambda: (root / "a/one.h").write_bytes(b"saved"))
        with pytest.raises(CcclFixError, match="changed since it was read"):
            write(root)

    assert finish(start(child)) == 0
    assert files(root) == OLD | {"a/one.h": b"saved"}


def test_a_named_pipe_is_refused_without_waiting(root):
    (root / "b/two.h").unlink()
    os.mkfifo(root / "b/two.h")
    with pytest.raises(CcclFixError, match="not a regular file"):
        write(root)


def test_a_file_that_already_holds_the_new_bytes_is_not_touched(root):
    (root / "a/one.h").write_bytes(NEW["a/one.h"])
    inode = (root / "a/one.h").stat().st_ino
    write(root)
    assert files(root) == NEW
    assert (root / "a/one.h").stat().st_ino == inode


@pytest.mark.parametrize(
    ("name", "mode", "cause"), [("b/two.h", 0o444, "read-only"), ("b", 0o555, "Permission denied")]
)
def test_a_read_only_file_or_folder_stops_every_write(name, mode, cause):
    def child():
        if os.geteuid() == 0:
            os.setuid(NOBODY)
        with tempfile.TemporaryDirectory() as folder:
            root = make_tree(Path(folder))
            (root / name).chmod(mode)
            with pytest.raises(CcclFixError, match=rf"two\.h: .*{cause} \(no file was changed\)"):
                write(root)
            assert files(root) == OLD
            (root / name).chmod(0o755)
            write(root)
            assert files(root) == NEW

    assert finish(start(child)) == 0


def test_running_out_of_space_in_the_middle_of_a_file_changes_nothing(root):
    def child():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
        with pytest.raises(CcclFixError, match=r"two\.h: File too large \(no file was changed\)"):
            write(root)

    assert finish(start(child)) == 0
    assert files(root) == OLD


@pytest.mark.parametrize(
    ("call", "state", "left"),
    [
        ("fsync", "no file was changed", OLD),
        ("replace", "1 of 3 files were changed", OLD | {"z/z.h": b"z\n"}),
    ],
)
def test_a_full_disk_is_named_with_what_was_written(root, call, state, left):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def child():
        before_call(call, 2, fail)
        with pytest.raises(CcclFixError, match=f"No space left on device .{state}"):
            write(root)

    assert finish(start(child)) == 0
    assert files(root) == left
    write(root)
    assert files(root) == NEW


@pytest.mark.parametrize("call", ["fsync", "replace"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_kill_at_each_step_leaves_whole_files_and_the_next_run_cleans_up(root, call, number):
    def child():
        before_call(call, number, lambda: os.kill(os.getpid(), signal.SIGKILL))
        write(root)

    assert finish(start(child)) == -signal.SIGKILL
    assert files(root).keys() - NEW.keys()
    write_changes([], str(root))
    left = files(root)
    assert left.keys() <= NEW.keys()
    assert all(data in (OLD.get(name), NEW[name]) for name, data in left.items())
    assert "z/z.h" in left or left == OLD
    write(root)
    assert files(root) == NEW


def test_a_request_to_stop_waits_until_every_file_is_replaced(root):
    def child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        before_call("replace", 2, lambda: os.kill(os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            write(root)

    assert finish(start(child)) == 0
    assert files(root) == NEW


def test_the_sweep_removes_only_its_own_files(root):
    bystanders = {"a/.cccl-fix-notes.tmp": b"mine", "a/x.tmp": b"mine"}
    for name, data in bystanders.items():
        (root / name).write_bytes(data)
    (root / ".cccl-fix-journal.tmp").write_bytes(b"a\0a/one.h\0missing\0\xff")
    write_changes([], str(root))
    assert files(root) == OLD | bystanders


@pytest.mark.parametrize("second_root", [".", "a"])
def test_a_second_run_waits_and_leaves_the_first_one_s_copies_alone(root, second_root):
    has_started, tell = os.pipe()

    def first():
        before_call("replace", 1, lambda: (os.write(tell, b"!"), time.sleep(0.3)))
        write(root)

    pid = start(first)
    os.close(tell)
    os.read(has_started, 1)
    os.close(has_started)
    write_changes(changes(root)[:1], str(root / second_root))
    assert files(root) == NEW
    assert finish(pid) == 0


def test_many_runs_at_once_all_succeed(root):
    assert [finish(pid) for pid in [start(lambda: write(root)) for _ in range(8)]] == [0] * 8
    assert files(root) == NEW


@pytest.mark.slow
def test_real_runs_survive_each_disturbance():
    script = Path(__file__).parents[2] / "benchmarks/kill_apply.py"
    output = run(sys.executable, script, "--kills=6", "--others=1", "--headers=8")
    assert "8 files edited, 1 created" in output
    assert output.count(" passed ") == 6
