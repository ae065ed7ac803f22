"""Disturbs real `cccl-fix --apply` runs, and checks that no file is ever damaged.

After each disturbance every file must be wholly old or wholly new, and no edited file may lack
the generated header. One more run must then give the tree that an undisturbed run gives, except
that it need not include the generated header in a file that already sees it through another.
"""

import argparse
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

APPLY = [sys.executable, "-m", "cccl_fix", "--apply", "--no-cache", "."]
# Root may write to a read-only file, unless it gives that right up.
AS_PLAIN_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
KERNEL = """\
template <class T>
__global__ void fill{n}(T* out) {{ *out = T{{}}; }}
"""
LAUNCHER = """\
#include "fill{n}.cuh"
template <class T>
void launch{n}(T* out) {{
  static bool configured = false;
  if (!configured) {{
    cudaFuncSetAttribute(fill{n}<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    configured = true;
  }}
  fill{n}<T><<<1, 1, 65536>>>(out);
}}
"""


def sample_library(headers):
    """Pairs of headers whose fixes are partners, and which need a generated header.

    The files differ in size, so that a limit on size can stop a run at any of them.
    """
    return {"cccl-fix.toml": b"support-header = 'include/demo/linkage.h'\n"} | {
        f"include/demo/part{n % 4}/{name}{n}.cuh": (
            "#pragma once\n" + "// padding\n" * 40 * (n + 10) + code.format(n=n)
        ).encode()
        for n in range(headers // 2)
        for name, code in (("fill", KERNEL), ("launch", LAUNCHER))
    }


def snapshot(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def included_by(name, tree):
    """The files that a file's quoted includes lead to, with the lines that name them."""
    for match in re.finditer(rb'^#\s*include "(.+)"\r?\n', tree.get(name, b""), re.MULTILINE):
        yield os.path.normpath(Path(name).parent / os.fsdecode(match[1])), match[0]


def without_redundant_includes(tree, generated):
    def trimmed(name):
        includes = dict(included_by(name, tree))
        indirect = {header for other in includes for header, _ in included_by(other, tree)}
        data = tree[name]
        for header in generated & indirect & includes.keys():
            data = data.replace(includes[header], b"")
        return data

    return {name: trimmed(name) for name in tree}


def require(condition, failure):
    if not condition:
        sys.exit(f"FAILED: {failure}")


class Trials:
    def __init__(self, root, old, seed):
        self.root, self.old, self.random = root, old, random.Random(seed)
        self.reset()
        began = time.monotonic()
        run = self.start()
        self.wait_while(run, is_writing=False)
        began_writing = time.monotonic()
        self.wait_while(run, is_writing=True)
        self.writing_seconds = time.monotonic() - began_writing
        self.finish(run)
        self.run_seconds = time.monotonic() - began
        self.new = snapshot(root)
        self.edited = sorted(name for name in old if old[name] != self.new[name])
        require(self.edited, "there is nothing to fix in this tree")

    def reset(self):
        shutil.rmtree(self.root, ignore_errors=True)
        for name, data in self.old.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(data)

    def start(self, prefix=(), **options):
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen([*prefix, *APPLY], cwd=self.root, text=True, **streams, **options)

    def finish(self, run, error=None):
        # A worker that outlived a killed run would hold stderr open, and time out here.
        message = run.communicate(timeout=120)[1]
        if error is None:
            require(run.returncode != 2 and not message, f"status {run.returncode}: {message}")
        else:
            is_clear = run.returncode == 2 and error in message and message.count("\n") == 1
            require(is_clear, f"expected one line with {error!r}, got {message!r}")

    def wait_while(self, run, is_writing):
        journal = self.root / ".cccl-fix-journal.tmp"
        while run.poll() is None and journal.exists() == is_writing:
            time.sleep(0.0001)

    def kill_at_any_time(self):
        run = self.start()
        time.sleep(self.random.uniform(0, self.run_seconds))
        run.kill()
        run.communicate(timeout=120)

    def kill_while_writing(self):
        run = self.start()
        self.wait_while(run, is_writing=False)
        time.sleep(self.random.uniform(0, self.writing_seconds))
        run.kill()
        run.communicate(timeout=120)

    def kill_while_renaming(self):
        victim = self.root / self.random.choice(self.edited)
        inode = victim.stat().st_ino
        run = self.start()
        self.wait_while(run, is_writing=False)
        while run.poll() is None and victim.stat().st_ino == inode:
            pass
        run.kill()
        run.communicate(timeout=120)

    def run_out_of_space(self):
        size = len(self.new[self.random.choice(self.edited)]) - 1
        run = self.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        self.finish(run, error="File too large")

    def read_only_file(self):
        victim = self.root / self.random.choice(self.edited)
        victim.chmod(0o444)
        self.finish(self.start(AS_PLAIN_USER), error="read-only")
        victim.chmod(0o644)

    def two_runs_at_once(self):
        first = self.start()
        time.sleep(self.random.uniform(0, self.run_seconds))
        second = self.start()
        self.finish(first)
        self.finish(second)

    def judge(self, disturb):
        """Returns the state in which the disturbance left the tree."""
        self.reset()
        disturb(self)
        left = snapshot(self.root)
        for name in self.new:
            require(left.get(name) in (self.old.get(name), self.new[name]), f"{name} is damaged")
        done = sum(left[name] == self.new[name] for name in self.edited)
        require(not done or self.new.keys() <= left.keys(), "the generated header is missing")
        self.finish(self.start())
        generated = self.new.keys() - self.old.keys()
        after = without_redundant_includes(snapshot(self.root), generated)
        wanted = without_redundant_includes(self.new, generated)
        wrong = sorted(name for name in after | wanted if after.get(name) != wanted.get(name))
        require(not wrong, f"after the next run these differ from an undisturbed run's: {wrong}")
        if done == len(self.edited):
            return "all new"
        if done or generated & left.keys():
            return "some new"
        return "all old" if left == self.old else "all old, with temporary files"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--others", type=int, default=20, help="rounds of each other disturbance")
    parser.add_argument("--headers", type=int, default=40, help="size of the sample library")
    parser.add_argument("--tree", type=Path, help="use a copy of this tree instead")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    aimed = arguments.kills // 3
    rounds = {
        Trials.kill_at_any_time: arguments.kills - 2 * aimed,
        Trials.kill_while_writing: aimed,
        Trials.kill_while_renaming: aimed,
        Trials.run_out_of_space: arguments.others,
        Trials.read_only_file: arguments.others,
        Trials.two_runs_at_once: arguments.others,
    }
    old = snapshot(arguments.tree) if arguments.tree else sample_library(arguments.headers)
    with tempfile.TemporaryDirectory() as scratch:
        trials = Trials(Path(scratch, "project"), old, arguments.seed)
        print(f"{len(trials.edited)} files edited, {len(trials.new) - len(old)} created")
        for disturb, count in rounds.items():
            states = Counter(trials.judge(disturb) for _ in range(count))
            tally = "; ".join(f"{times} {state}" for state, times in sorted(states.items()))
            print(f"{disturb.__name__.replace('_', ' ')}: {count} passed ({tally})", flush=True)


if __name__ == "__main__":
    main()
