"""Times cccl-fix against clang-tidy at its fastest, and prints the table in docs/performance.md.

Run it as `EXTRA=bench scripts/dev python -m benchmarks.speed`.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measuring import BIN, COLD, TOOL, Case, peak_megabytes, seconds, with_function
from tests import toolchain
from tests.repository import Repository
from tests.review.stand_in import TOKEN, StandIn

EDITED = "cub/util_device.cuh"
FUNCTION = "inline int added_@(int x) { return x + 1; }"
FUNCTION_WITH_FINDING = "template <class K> void added_@(K kernel) { kernel<<<1, 1>>>(); }"
VERSIONS = count()
API = "import cccl_fix as c; c.check('.', c.Options(use_cache=False))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="time only the rows that match this")
    parser.add_argument(
        "--tree",
        nargs=2,
        action="append",
        default=[],
        metavar=("FOLDER", "HEADER"),
        help="also time a copy of this project, and an edit to one of its headers",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        baseline, *others = cases(Path(scratch))
        for folder, header in arguments.tree:
            others += tree_cases(Path(folder).resolve(), header, Path(scratch))
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        chosen = [baseline, *(case for case in others if re.search(arguments.only, case.name))]
        memory = {case.name: peak_megabytes(case) for case in chosen}
        times: dict[str, list[float]] = {case.name: [] for case in chosen}
        for turn in range(arguments.rounds):
            for case in chosen:
                if turn < (case.rounds or arguments.rounds):
                    times[case.name].append(seconds(case))
    print("| Run | Seconds | Ratio to the baseline | Peak MB |\n|---|---|---|---|")
    for name, samples in times.items():
        median = statistics.median(samples)
        ratio = median / statistics.median(times[baseline.name])
        print(f"| {name} | {median:.2f} | {ratio:.2f} | {memory[name]:.0f} |")


def cases(scratch: Path) -> Iterator[Case]:
    cccl = toolchain.corpus("cccl-2.3.2")
    yield Case("clang-tidy, the baseline", clang_tidy(cccl, scratch), scratch)
    yield Case("Cold report", COLD, cccl)
    filling = ("env", f"XDG_CACHE_HOME={scratch}/empty", TOOL)
    yield Case(
        "Cold report that fills the cache",
        filling,
        cccl,
        partial(shutil.rmtree, scratch / "empty", True),
    )
    yield Case("Cold `--diff`", (*COLD, "--diff"), cccl)
    applied = scratch / "applied"
    yield Case("Cold `--apply`", (*COLD, "--apply"), applied, lambda: fresh_copy(cccl, applied))
    yield Case("Python API, cold", (sys.executable, "-c", API), cccl)
    yield Case("Nothing changed", (TOOL,), cccl)

    repository = Repository(scratch / "repository")
    shutil.copytree(cccl, repository.root, dirs_exist_ok=True)
    repository.commit({})
    repository.git("switch", "-qc", "pr")
    root = repository.root
    add = partial(add_function, root / EDITED, FUNCTION)
    add_finding = partial(add_function, root / EDITED, FUNCTION_WITH_FINDING)
    yield after_edit("A function added to one header", (TOOL,), root, add)
    yield after_edit("The same, that header named", (TOOL, EDITED), root, add)
    yield after_edit("A function with a finding added", (TOOL,), root, add_finding)

    def edit() -> None:
        add()
        repository.commit({})

    yield after_edit(
        "`--changed-since`, after an edit", (TOOL, "--changed-since", "main"), root, edit
    )
    server = StandIn(repository)
    os.environ["GITHUB_TOKEN"] = TOKEN
    review = ("review", "--dry-run", "--api-url", server.url, "--repo", "owner/project")
    yield after_edit("`review --dry-run`, after an edit", (TOOL, *review, "--pr", "7"), root, edit)

    yield Case("Ten distinct copies, cold", COLD, ten_copies(cccl, scratch / "ten"), rounds=3)
    yield Case("CCCL 3.5, cold", COLD, toolchain.corpus("cccl-3.5"), rounds=3)
    yield Case("flashinfer, cold", COLD, toolchain.corpus("flashinfer"), rounds=3)
    example = Path(__file__).parents[1] / "examples/two_libraries"
    small = shutil.copytree(example, scratch / "small", ignore=lambda *_: ["main.cpp"])
    yield Case("3-file project, cold", COLD, small)
    yield Case("`--help`", (TOOL, "--help"), scratch)


def tree_cases(source: Path, header: str, scratch: Path) -> Iterator[Case]:
    root, name = scratch / "trees" / source.name, source.name
    shutil.copytree(source, root, symlinks=True)
    yield Case(f"{name}: cold report", COLD, root, rounds=3)
    yield Case(f"{name}: cold JSON", (*COLD, "--format=json"), root, rounds=3)
    yield Case(f"{name}: cold `--diff`", (*COLD, "--diff"), root, rounds=3)
    add = partial(add_function, root / header, FUNCTION_WITH_FINDING)
    yield after_edit(f"{name}: one file named, with a finding added", (TOOL, header), root, add)


def after_edit(name: str, command: tuple[str, ...], root: Path, edit: Callable[[], None]) -> Case:
    """A run before the edit takes in those of the other rows, so that only this one is timed."""

    def prepare() -> None:
        seconds(Case(name, command, root))
        edit()

    return Case(name, command, root, prepare)


def add_function(header: Path, function: str) -> None:
    added = function.replace("@", str(next(VERSIONS)))
    header.write_text(with_function(header.read_text(), added))


def clang_tidy(cccl: Path, scratch: Path) -> tuple[str, ...]:
    """One check, on one source that includes every CUB and Thrust header."""
    headers = (p.relative_to(cccl) for top in ("cub", "thrust") for p in (cccl / top).rglob("*"))
    wanted = (
        h for h in headers if h.suffix in (".cuh", ".h") and {"omp", "tbb"}.isdisjoint(h.parts)
    )
    (scratch / "all.cu").write_text("".join(f"#include <{header}>\n" for header in sorted(wanted)))
    (scratch / "curand_mtgp32_kernel.h").touch()
    # clang finds no toolkit in nvcc 13's layout, and would stop at the first include.
    nvcc = next((n for n in toolchain.compilers() if not toolchain.cuda12_behaviour(n)), None)
    if nvcc is None:
        sys.exit("The baseline needs CUDA 12: set NVCC to its nvcc, as .ci/run does.")
    toolkit = Path(toolchain.toolkit_folder(nvcc, "cuda_runtime_api.h")).parent
    flags = ("-x", "cuda", "--cuda-host-only", "-nocudalib", "-std=c++17", "-ferror-limit=0")
    tidy = (str(BIN / "clang-tidy"), "--checks=-*,misc-definitions-in-headers", "--quiet", "all.cu")
    return (*tidy, "--", *flags, f"--cuda-path={toolkit}", f"-I{cccl}", "-I.")


def fresh_copy(source: Path, target: Path) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    os.sync()  # Or the run's own fsync would wait for this copy.


def ten_copies(source: Path, target: Path) -> Path:
    """No two files are alike, so that nothing can be shared between the copies."""
    for index in range(10):
        copy = shutil.copytree(source, target / f"copy{index}")
        for path in filter(Path.is_file, copy.rglob("*")):
            path.write_bytes(path.read_bytes() + b"\n// copy %d\n" % index)
    return target


if __name__ == "__main__":
    main()
