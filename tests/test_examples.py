import shlex
import sys
from pathlib import Path

import pytest

from tests import toolchain, verdicts

EXAMPLES = Path(__file__).parents[1] / "examples"


def remembering_nvcc(folder):
    """The script and the tool run every time. Only what nvcc does is remembered."""
    variables = [f"XDG_CACHE_HOME={toolchain.CACHE.parent}", f"PYTHONPATH={EXAMPLES.parent}"]
    command = [sys.executable, "-m", "tests.remembering", str(folder), toolchain.compilers()[-1]]
    script = folder / "nvcc"
    script.write_text(f'#!/bin/sh\nexec env {shlex.join(variables + command)} "$@"\n')
    script.chmod(0o755)
    return str(script)


SCRIPTS = [
    pytest.param(script, marks=[pytest.mark.slow] * (script.parent.name == "cmake_project"))
    for script in sorted(EXAMPLES.glob("*/run.sh"))
]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.parent.name)
def test_an_example_shows_its_fault_and_the_cure(script, tmp_path):
    if script.parent.name == "nvjitlink":
        for wheel in (
            "nvjitlink-cu12==12.9.86",
            "nvjitlink-cu12==12.0.140",
            "cuda-runtime-cu12==12.9.79",
        ):
            toolchain.wheels(f"nvidia-{wheel}")
    environment = {
        "NVCC": remembering_nvcc(tmp_path),
        "TMPDIR": str(tmp_path),
        "CCCL_FIX": str(Path(sys.executable).with_name("cccl-fix")),
        "WHEELS": str(toolchain.CACHE / "wheels"),
    }
    if script.parent.name == "cmake_project":  # CMake and --compile look at the compiler itself.
        environment["NVCC"] = toolchain.compilers()[-1]
    _, printed = verdicts.execute([script], variables=environment)
    assert printed.endswith("The fault is gone.\n"), printed
