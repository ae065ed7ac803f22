"""Runs a command, and takes its wall time or its peak memory."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

BIN = Path(sys.executable).parent
TOOL = str(BIN / "cccl-fix")
COLD = (TOOL, "--no-cache")


class Case(NamedTuple):
    name: str
    command: tuple[str, ...]
    folder: Path
    prepare: Callable[[], object] = lambda: None
    """Runs before each timing, and is not timed."""
    rounds: int | None = None


def with_function(header: str, function: str) -> str:
    """At the top of its first namespace, so that all that the header declares moves."""
    opening = re.search(r"^(namespace [\w:]*\s*\{|\w+_NAMESPACE_BEGIN$)", header, re.MULTILINE)
    at = opening.end() if opening else len(header)
    return f"{header[:at]}\n\n{function}\n{header[at:]}"


def start(case: Case) -> psutil.Popen:
    quiet = subprocess.DEVNULL
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return psutil.Popen(case.command, cwd=case.folder, env=environment, stdout=quiet, stderr=quiet)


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
