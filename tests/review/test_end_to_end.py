"""`--changed-since` and the bot, with the real analyzer."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.repository import Repository
from tests.review.stand_in import PULL, REPOSITORY, TOKEN, copied, error, fenced
from tests.toolchain import compilers, corpus, cuda
from tests.toy import filler

COMMAND = Path(sys.executable).with_name("cccl-fix")

CONFIG = """#pragma once
#pragma nv_diag_suppress 1407
#define LIB_HIDDEN __attribute__((visibility("hidden")))
"""
PRELUDE = '#pragma once\n#include "config.cuh"\n'
KERNEL = "template <class T> __global__ void fill(T) {}\n"


def occupancy(name, specifier=""):
    return f"""
template <class Kernel>
{specifier}int {name}(Kernel kernel) {{
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 128, 0);
  return blocks;
}}
"""


@pytest.fixture
def new_symbols(command):
    def since(revision):
        result = command("--changed-since", revision, "--format", "json")
        symbols = [finding["symbol"] for finding in json.loads(result.out)["findings"]]
        assert result.status == bool(symbols)
        return symbols

    return since


def test_moves_and_renames_make_nothing_new(repo, new_symbols):
    repo.commit({"a.cuh": occupancy("first") + occupancy("second"), "b.cuh": occupancy("third")})
    repo.write({"a.cuh": filler(9) + occupancy("second"), "b.cuh": None})
    repo.write({"sub/c.cuh": occupancy("third") + occupancy("first")})
    assert new_symbols("HEAD") == []
    repo.write({"d.cuh": occupancy("fourth")})
    before = repo.contents(), (repo.root / ".git/index").read_bytes()
    assert new_symbols("HEAD") == ["fourth"]
    assert (repo.contents(), (repo.root / ".git/index").read_bytes()) == before


def test_a_change_that_exposes_a_function_elsewhere(repo, open_pull, github, command, new_symbols):
    user = (
        '#pragma once\n#include "a.cuh"\ntemplate <class K> int outer(K k) { return inner(k); }\n'
    )
    harmless = "template <class Kernel> LIB_HIDDEN int inner(Kernel) { return 1; }\n"
    open_pull(
        {"config.cuh": CONFIG, "a.cuh": PRELUDE + harmless, "b.cuh": user},
        {"a.cuh": PRELUDE + occupancy("inner", "LIB_HIDDEN ")},
    )
    assert new_symbols("main") == ["outer"]
    command("review")
    (patch,) = fenced(github.reviews[0]["body"], "diff")
    assert "+++ b/b.cuh" in patch and not github.comments


@pytest.mark.parametrize(
    ("base", "added", "is_suggested"),
    [
        ({"config.cuh": CONFIG}, PRELUDE + occupancy("f") + occupancy("g"), True),
        ({"config.cuh": CONFIG}, (PRELUDE + occupancy("f")).replace("\n", "\r\n"), False),
        ({"cccl-fix.toml": 'support-header = "linkage.h"\n'}, KERNEL + occupancy("f"), False),
    ],
    ids=["own macro", "CRLF", "support header"],
)
def test_accepting_equals_apply(base, added, is_suggested, repo, open_pull, github, command):
    open_pull(base, {"a.cuh": added})
    assert command("review").status == 1
    assert github.comments and bool(github.suggestions()) == is_suggested
    assert command("--apply").status == 0
    applied = repo.contents()
    repo.git("stash", "--include-untracked")
    github.accept_everything()
    assert repo.contents() == applied


def test_fixes_that_share_missing_macros(repo, open_pull, github, command):
    open_pull({}, {"a.cuh": f"#pragma once\n{filler(20)}{occupancy('f')}"})
    command("review")
    repo.commit({"a.cuh": f"#pragma once\n{filler(20)}{occupancy('f')}{filler(20)}{KERNEL}"})
    command("review")
    assert "already posted" in command("review").err
    command("--apply")
    applied = repo.contents()
    repo.git("stash", "--include-untracked")
    github.accept_everything()
    assert repo.contents() == applied


@pytest.mark.parametrize("depth", [1, 2])
def test_what_is_accepted_compiles_on_the_head(depth, repo, open_pull, github, command, on_runner):
    """Only the base has the macro for a.cuh. Both have the one for b.cuh."""
    use = "__global__ void kernel() {}\nint use() { return f(kernel) + g(kernel); }\n"
    other = CONFIG.replace("LIB_", "OTHER_")
    added = {
        "lib/a.cuh": PRELUDE + occupancy("f"),
        "other/b.cuh": PRELUDE + occupancy("g"),
        "use.cu": f'#include "lib/a.cuh"\n#include "other/b.cuh"\n{use}',
    }
    open_pull({"lib/config.cuh": "#pragma once\n", "other/config.cuh": other}, added)
    on_runner(depth, base_gains={"lib/config.cuh": CONFIG})
    assert command("review").status == 1
    bodies = {comment["path"]: comment["body"] for comment in github.comments}
    assert "merge the base into this branch" in bodies["lib/a.cuh"]
    assert [comment["path"] for comment in github.suggestions()] == ["other/b.cuh"]
    github.accept_everything()
    cuda(compilers()[0], "-c", "use.cu", "-o", os.devnull, cwd=repo.root)


def test_a_fault_that_only_the_merge_has(open_pull, github, command, on_runner):
    caller = '#include "inner.cuh"\ntemplate <class K> int outer(K k) { return inner(k); }\n'
    harmless = "template <class Kernel> LIB_HIDDEN int inner(Kernel) { return 1; }\n"
    open_pull({"config.cuh": CONFIG, "inner.cuh": PRELUDE + harmless}, {"a.cuh": PRELUDE + caller})
    on_runner(2, base_gains={"inner.cuh": PRELUDE + occupancy("inner", "LIB_HIDDEN ")})
    assert command("review").status == 1
    (comment,) = github.comments
    assert comment["line"] == 4 and "only together with changes in the base" in comment["body"]
    assert not github.suggestions()


@pytest.mark.parametrize("can_compare", [True, False])
def test_the_printed_command_needs_no_fetch_of_the_base(
    can_compare, repo, open_pull, github, command, on_runner, tmp_path
):
    source = "lib dir/a.cu"
    old = {"lib dir/config.cuh": CONFIG, "lib dir/old.cuh": PRELUDE + occupancy("old")}
    head = open_pull(old, {source: PRELUDE + occupancy("f"), "b.cuh": occupancy("elsewhere")})
    clone = tmp_path / "author"
    repo.git("clone", "-q", repo.root.as_uri(), str(clone))
    on_runner(2, base_gains={"more.cuh": ""})
    if not can_compare:
        path = f"{REPOSITORY}/compare/{repo.git('rev-parse', 'main')}...{head}"
        github.faults["GET", path].append(error(404, "Not Found"))
    command("review", "--check-sources", "lib dir")
    (printed,) = copied(github.reviews[0]["body"], "sh")
    assert (b"git fetch" in printed) != can_compare
    environment = os.environ | {"PATH": f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(printed, shell=True, cwd=clone, env=environment, check=True)
    github.accept_everything()
    assert Repository(clone).contents() == repo.contents()
    assert repo.git("diff", "--name-only") == source


@pytest.mark.slow
def test_a_pull_request_of_1000_files(repo, open_pull, github, command):
    files = {f"h{n:04}.cuh": f"{PRELUDE}inline int f{n}() {{ return {n}; }}\n" for n in range(1000)}
    for n in range(24, 1000, 25):
        files[f"h{n:04}.cuh"] += occupancy(f"occupancy{n}")
    open_pull({"config.cuh": CONFIG}, files)
    assert command("review").status == 1
    assert github.requests.count(("GET", f"{PULL}/files")) == 10
    assert command("review").status == 1
    (review,) = github.reviews
    assert (len(github.comments), github.rejections) == (30, [])
    assert "10 more, past the limit" in review["body"] and "h0999.cuh" in review["body"]


def test_nothing_outside_is_read_and_nothing_inside_runs(repo, open_pull, github, tmp_path):
    (tmp_path / "outside.cuh").write_text(occupancy("private_name"))
    (repo.root / "link.cuh").symlink_to(tmp_path / "outside.cuh")
    module = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    names = (
        "sitecustomize.py",
        "httpx.py",
        "msgspec.py",
        "codemods/rule.py",
        "cccl_fix/__init__.py",
    )
    flags = [
        "clang++",
        f"-fplugin={tmp_path}/none.so",
        f"-I{tmp_path}",
        "-MD",
        f"-MF{tmp_path}/ran",
    ]
    database = [{"directory": str(repo.root), "file": "a.cuh", "arguments": [*flags, "a.cuh"]}]
    files = dict.fromkeys(names, module) | {"build/compile_commands.json": json.dumps(database)}
    files["a.cuh"] = f'{PRELUDE}#include "../outside.cuh"\n#include "link.cuh"\n{occupancy("f")}'
    open_pull({"config.cuh": CONFIG}, files)
    done = subprocess.run([COMMAND, "review", "-p", "build"], capture_output=True, text=True)
    said = done.stdout + done.stderr + json.dumps(github.reviews + github.comments)
    assert (done.returncode, len(github.comments)) == (1, 1), said
    assert "private_name" not in said and TOKEN not in said and not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_cccl_loses_an_attribute(repo, open_pull, github, command):
    shutil.copytree(corpus("cccl-2.3.2"), repo.root, dirs_exist_ok=True)
    assert command("--apply", "--unsafe-fixes").status < 2
    name = "cub/util_device.cuh"
    fixed = (repo.root / name).read_bytes()
    (line,) = re.findall(rb"(?m)^.*cudaError_t MaxSmOccupancy\(.*\n", fixed)
    exposed, removed = re.subn(rb"\w+_HIDDEN ", b"", line)
    assert removed == 1
    open_pull({}, {name: fixed.replace(line, exposed)})

    assert command("review").status == 1
    (comment,) = github.comments
    assert fenced(comment["body"], "suggestion") == [line.decode()]
    assert "1 new finding " in github.reviews[0]["body"]
    github.accept_everything()
    assert (repo.root / name).read_bytes() == fixed
