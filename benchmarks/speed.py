"""Times cccl-fix against clang-tidy at its fastest, and prints the table in docs/performance.md.

Run it as `EXTRA=bench scripts/dev python -m benchmarks.speed`.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from tests import toolchain
from tests.repository import Repository
from tests.review.stand_in import TOKEN, StandIn

BIN = Path(sys.executable).parent
TOOL = str(BIN / "cccl-fix")
COLD = (TOOL, "--no-cache")
EDITED = "cub/util_device.cuh"
API = "import cccl_fix as c; c.check('.', c.Options(use_cache=False))"


class Case(NamedTuple):
    name: str
    command: tuple[str, ...]
    folder: Path
    prepare: Callable[[], object] = lambda: None
    """Runs before each timing, and is not timed."""
    rounds: int | None = None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="time only the rows that have this text")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        baseline, *others = cases(Path(scratch))
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        chosen = [baseline, *(case for case in others if arguments.only in case.name)]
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
    applied = scratch / "applied"
    yield Case("Cold `--apply`", (*COLD, "--apply"), applied, lambda: fresh_copy(cccl, applied))
    yield Case("Python API, cold", (sys.executable, "-c", API), cccl)
    yield Case("Cached, nothing changed", (TOOL,), cccl)

    repository = Repository(scratch / "repository")
    shutil.copytree(cccl, repository.root, dirs_exist_ok=True)
    repository.git("config", "user.name", "Benchmark")
    repository.git("config", "user.email", "benchmark@example.invalid")
    repository.commit({})
    repository.git("switch", "-qc", "pr")
    versions = count()

    def edit() -> None:
        text = (cccl / EDITED).read_text()
        repository.commit({EDITED: f"{text}\nint edited_{next(versions)}();\n"})

    root = repository.root
    yield Case("Cached, one header edited", (TOOL,), root, edit)
    yield Case("Cached, that header named", (TOOL, EDITED), root, edit)
    yield Case("`--changed-since`, after an edit", (TOOL, "--changed-since", "main"), root, edit)
    server = StandIn(repository)
    os.environ["GITHUB_TOKEN"] = TOKEN
    review = ("review", "--dry-run", "--api-url", server.url, "--repo", "owner/project")
    yield Case("`review --dry-run`, after an edit", (TOOL, *review, "--pr", "7"), root, edit)

    yield Case("Ten distinct copies, cold", COLD, ten_copies(cccl, scratch / "ten"), rounds=3)
    yield Case("CCCL 3.5, cold", COLD, toolchain.corpus("cccl-3.5"), rounds=3)
    yield Case("flashinfer, cold", COLD, toolchain.corpus("flashinfer"), rounds=3)
    example = Path(__file__).parents[1] / "examples/two_libraries"
    small = shutil.copytree(example, scratch / "small", ignore=lambda *_: ["main.cpp"])
    yield Case("3-file project, cold", COLD, small)
    yield Case("`--help`", (TOOL, "--help"), scratch)


def clang_tidy(cccl: Path, scratch: Path) -> tuple[str, ...]:
    """One check, on one source that includes every CUB and Thrust header."""
    headers = (p.relative_to(cccl) for top in ("cub", "thrust") for p in (cccl / top).rglob("*"))
    wanted = (
        h for h in headers if h.suffix in (".cuh", ".h") and {"omp", "tbb"}.isdisjoint(h.parts)
    )
    (scratch / "all.cu").write_text("".join(f"#include <{header}>\n" for header in sorted(wanted)))
    (scratch / "curand_mtgp32_kernel.h").touch()
    toolkit = Path(toolchain.toolkit_folder(toolchain.compilers()[-1], "cuda_runtime_api.h")).parent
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


def start(case: Case) -> psutil.Popen:
    quiet = subprocess.DEVNULL
    return psutil.Popen(case.command, cwd=case.folder, stdout=quiet, stderr=quiet)


def finish(case: Case, process: psutil.Popen) -> None:
    if process.wait() not in (0, 1):
        sys.exit(f"{case.name}: {' '.join(case.command)} ended with status {process.returncode}")


def seconds(case: Case) -> float:
    case.prepare()
    started = time.perf_counter()
    process = start(case)
    process.communicate()
    elapsed = time.perf_counter() - started
    finish(case, process)
    return elapsed


def peak_megabytes(case: Case) -> float:
    """Summed over all its processes, with shared pages counted once. It also warms up."""
    seconds(case)
    case.prepare()
    process, peak = start(case), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.005)
    finish(case, process)
    return peak / 1e6


if __name__ == "__main__":
    main()
