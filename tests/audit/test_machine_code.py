"""What `audit` finds with no source and no telling name, in stripped code."""

import re
from pathlib import Path

import pytest

from cccl_fix.audit import audit
from tests.toolchain import compilers, cuda

DATA = Path(__file__).parents[1] / "data/audit"
OPTIMIZATIONS = ["-O0", "-O3", "-O2,-fno-plt,-fcf-protection,-mtls-dialect=gnu2"]


def found(source, nvcc, flags, folder):
    """With each kind of runtime, the rule for each unqualified name."""
    level = flags.split(",")[0]
    optimized = [] if level == "-O0" else [level, "-Xcompiler", flags]
    cuda(nvcc, "-c", DATA / source, *optimized, "-o", "lib.o", cwd=folder, strict=False)
    for runtime in ("static", "none"):
        linking = ("-shared", f"-cudart={runtime}", "-Xlinker=-s")
        cuda(nvcc, *linking, "lib.o", "-o", "lib.so", cwd=folder, strict=False)
        yield {f.symbol.split("::")[-1]: f.rule for f in audit([folder / "lib.so"]).faults}


def named(source, prefix, rule):
    return dict.fromkeys(re.findall(rf"\b{prefix}_\w+", (DATA / source).read_text()), rule)


@pytest.mark.parametrize("nvcc", compilers())
@pytest.mark.parametrize("flags", OPTIMIZATIONS)
def test_launch_caches_are_told_from_other_statics(nvcc, flags, tmp_path):
    for rules in found("caches.cu", nvcc, flags, tmp_path):
        assert rules == named("caches.cu", "bad", "exposed-launch-cache")


@pytest.mark.parametrize("nvcc", compilers())
@pytest.mark.parametrize("flags", OPTIMIZATIONS)
def test_device_symbols_and_graph_nodes(nvcc, flags, tmp_path):
    expected = named("untyped.cu", "symbol", "exposed-device-symbol")
    expected |= named("untyped.cu", "kernel", "exposed-kernel-pointer")
    for rules in found("untyped.cu", nvcc, flags, tmp_path):
        assert rules == expected
