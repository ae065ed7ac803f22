"""Tests the analyzer against the compiler: what is still exposed after a migration?

It migrates a copy of CCCL 2.3.2, builds every CUB device algorithm and the main Thrust ones at
-O0 into one library, and reads the machine code of each function that the library exports. Any
that hands a kernel pointer to the runtime is a miss, and so is any exported kernel. The analyzer
has no part in that verdict.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cccl_fix.audit import audit
from cccl_fix.migrate import migrate
from cccl_fix.migrate.report import headline
from tests import toolchain
from tests.repository import commit_everything, git

SOURCES = Path(toolchain.__file__).parent / "data/audit/every_algorithm"
# CUB and Thrust force-inline most of their launchers, which would mask one that is not hidden.
KEEP_EVERY_FUNCTION = """\
#include <cuda_runtime.h>
#undef __forceinline__
#define __forceinline__ inline
"""


def migrated_copy(folder):
    tree = Path(shutil.copytree(toolchain.corpus("cccl-2.3.2"), folder / "cccl"))
    commit_everything(tree)
    migration = migrate([tree])
    print(headline(migration), flush=True)
    git(tree, "switch", migration.branch)
    return tree


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", nargs="?", type=Path, help="build from this tree, as it is")
    parser.add_argument(
        "--no-force-inline",
        action="store_true",
        help="turn __forceinline__ into inline, and compile Thrust's debugging code",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tree = arguments.tree.resolve() if arguments.tree else migrated_copy(folder)
        flags = ["-I", tree, "-shared", "-o", "every_algorithm.so"]
        if arguments.no_force_inline:
            (folder / "keep.h").write_text(KEEP_EVERY_FUNCTION)
            flags += ["-include", "keep.h", "-DTHRUST_DEBUG_SYNC"]
        nvcc = toolchain.compilers()[0]
        toolchain.cuda(nvcc, *flags, *sorted(SOURCES.glob("*.cu")), cwd=folder, strict=False)
        library = folder / "every_algorithm.so"
        exported = len(toolchain.exports(library))
        misses = audit([library], thorough=True).faults
    for miss in misses:
        print(f"{miss.rule} {miss.symbol}, {len(miss.instances)} times: {miss.evidence}")
    symbols = sum(len(miss.instances) for miss in misses)
    print(f"{len(misses)} misses, which are {symbols} of {exported} exported symbols")
    return int(bool(misses))


if __name__ == "__main__":
    sys.exit(main())
