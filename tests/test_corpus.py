"""The right answers on real libraries, and what their compilers say after the fixes."""

import csv
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from tests import projects, toolchain

EXPOSED = ("exposed-kernel", "exposed-kernel-pointer", "exposed-launch-cache")
DATA = Path(__file__).with_name("data")
with (DATA / "cccl-2.3.2-sites.tsv").open() as table:
    # The rows in NVIDIA's own fix are theirs. The others are model-labelled.
    SITES = list(csv.DictReader(table, delimiter="\t"))


@cache
def findings(name):
    root = toolchain.corpus(name)
    report = projects.check(root)
    assert report.unanalyzed == ()
    return [
        (str(Path(f.path).relative_to(root)), f.line, f.rule, f.symbol) for f in report.findings
    ]


def names(name):
    return {symbol.rpartition("::")[2] for *_, symbol in findings(name)}


def copy_of(name, tmp_path):
    return shutil.copytree(toolchain.corpus(name), tmp_path / "include")


def compiler_for(name):
    """Old trees get the oldest nvcc at hand, and new ones the newest."""
    ordered = sorted(toolchain.compilers(), key=lambda nvcc: bool(toolchain.cuda12_behaviour(nvcc)))
    return ordered[-1 if name.startswith("cccl-3") else 0]


def test_cccl_2_3_2_has_the_known_sites_and_the_functions_that_ask_for_their_callers():
    sites = {(site["path"], int(site["line"]), site["rule"]) for site in SITES}
    found = findings("cccl-2.3.2")
    assert len(sites) == 29
    assert sites <= {finding[:3] for finding in found}
    assert sorted(finding[3] for finding in found if finding[:3] not in sites) == [
        "THRUST_INLINE_CONSTANT",
        "_LIBCUDACXX_CPO_ACCESSIBILITY",
        "cub::GetPerDeviceAttributeCache::cache",
        *["cub::PtxVersion"] * 2,
        *["cub::PtxVersionUncached"] * 2,
        "cuda::std::__itoa::__pow10_32",
        "cuda::std::__itoa::__pow10_64",
        *["thrust::cuda_cub::core::AgentLauncher::get_max_blocks_per_sm"] * 15,
        "thrust::cuda_cub::core::AgentLauncher::get_plan",
        "thrust::cuda_cub::core::get_ptx_version",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cccl-2.3.2", "cccl-3.0", "cutlass-3.3"])
def test_libclang_judges_the_exposed_symbols(name):
    found = projects.check(toolchain.corpus(name), select=EXPOSED).findings
    assert sum(finding.judged_by == "libclang" for finding in found) >= 0.95 * len(found) > 0


@pytest.mark.slow
def test_no_toolkit_is_needed(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for variable in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(variable, raising=False)
    assert findings.__wrapped__("cccl-2.3.2") == findings("cccl-2.3.2")


@pytest.mark.slow
def test_cccl_2_4_has_only_what_upstream_missed():
    missed = Counter((s["path"], s["name"]) for s in SITES if s["in_upstream_fix"] == "no")
    exposed = (
        f for f in findings("cccl-2.4") if f[2] in ("exposed-kernel", "exposed-kernel-pointer")
    )
    assert Counter((path, symbol.rpartition("::")[2]) for path, _, _, symbol in exposed) == missed


@pytest.mark.slow
def test_cccl_3_hides_two_functions_through_macros_only_later():
    functions = {"max_blocks_per_sm_impl", "print_info"}
    assert functions | {"_CCCL_GLOBAL_CONSTANT"} <= names("cccl-3.0")
    assert functions.isdisjoint(names("cccl-3.5"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("cutlass-3.3", 7), ("cutlass-3.4", 0)])
def test_cutlass_kernels(name, count):
    assert sum(rule == "exposed-kernel" for _, _, rule, _ in findings(name)) == count


@pytest.mark.slow
def test_no_python_string_in_cutlass_needs_a_fix():
    report = projects.check(toolchain.wheels(toolchain.CORPUS["cutlass-3.3"][0]))
    assert report.findings
    assert not [finding for finding in report.findings if finding.path.endswith(".py")]


@pytest.mark.slow
def test_gxx_compiles_cub_1_15_after_the_fix(tmp_path):
    assert ("cub/util_device.cuh", 375, "uncast-kernel-pointer") in {
        f[:3] for f in findings("cub-1.15")
    }
    root = copy_of("cub-1.15", tmp_path)
    toolkit = toolchain.toolkit_folder(compiler_for("cub-1.15"), "cuda_runtime_api.h")
    projects.write(
        tmp_path, {"use.cpp": "#include <cuda_runtime_api.h>\n#include <cub/util_device.cuh>\n"}
    )
    command = ("g++", "-fsyntax-only", "-Iinclude", "-isystem", toolkit, "use.cpp")
    with pytest.raises(AssertionError, match=r"util_device\.cuh:375"):
        toolchain.run(*command, cwd=tmp_path)
    projects.apply(root)
    toolchain.run(*command, cwd=tmp_path)


@pytest.mark.slow
def test_two_gxx_sources_link_with_cccl_2_4_after_the_fix(tmp_path):
    root = copy_of("cccl-2.4", tmp_path)
    toolkit = toolchain.toolkit_folder(compiler_for("cccl-2.4"), "cuda_runtime_api.h")
    source = "#include <cuda_runtime_api.h>\n#include <cub/util_debug.cuh>\n"
    projects.write(tmp_path, {"a.cpp": source, "b.cpp": source})
    command = ("g++", "-shared", "-fPIC", "-Iinclude", "-isystem", toolkit, "a.cpp", "b.cpp")
    with pytest.raises(AssertionError, match=r"multiple definition of .cub::.*Debug"):
        toolchain.run(*command, cwd=tmp_path)
    outcome = projects.apply(root, select=("definition-in-header",))
    assert [finding.symbol for finding in outcome.fixed] == ["cub::Debug"]
    toolchain.run(*command, cwd=tmp_path)
    toolchain.cuda(compiler_for("cccl-2.4"), "-Iinclude", "-x", "cu", "-c", "a.cpp", cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("force_inline", [False, True])
def test_cccl_2_3_2_is_fixed_in_its_own_words(force_inline, tmp_path):
    root = copy_of("cccl-2.3.2", tmp_path)
    outcome = projects.apply(root, force_inline=force_inline)
    assert outcome.remaining.is_clean
    assert all(change.old is not None for change in outcome.changes)
    assert (
        b"CUB_DETAIL_KERNEL_ATTRIBUTES void FillAnd"
        in (root / "cub/grid/grid_queue.cuh").read_bytes()
    )
    inline = b"__forceinline__" if force_inline else b"inline"
    line = b"_CCCL_ATTRIBUTE_HIDDEN " + inline + b" cudaError_t MaxSmOccupancy("
    assert line in (root / "cub/util_device.cuh").read_bytes()
    source = DATA / "corpus/algorithms.cu"
    toolchain.cuda(
        compiler_for("cccl-2.3.2"), "-Iinclude", "-shared", source, "-o", "lib.so", cwd=tmp_path
    )
    exported = "\n".join(toolchain.exports(tmp_path / "lib.so"))
    assert "DeviceReduce" in exported or "thrust" in exported
    assert "MaxSmOccupancy" not in exported


@pytest.mark.slow
def test_cccl_3_0_links_each_constant_once(tmp_path):
    root, nvcc = copy_of("cccl-3.0", tmp_path), compiler_for("cccl-3.0")
    source = DATA / "corpus/ranges.cu"

    def copies():
        for name in ("first", "second"):
            toolchain.cuda(
                nvcc, "-Iinclude", "-dc", f"-DNAME={name}", source, "-o", f"{name}.o", cwd=tmp_path
            )
        toolchain.cuda(
            nvcc, "-dlink", "-cubin", "first.o", "second.o", "-o", "linked", cwd=tmp_path
        )
        symbols = toolchain.run("readelf", "-Ws", "linked", cwd=tmp_path).splitlines()
        return sum("OBJECT" in line and "7advance" in line for line in symbols)

    assert copies() == 2
    projects.apply(root)
    assert copies() == 1
    toolchain.cuda(nvcc, "-Iinclude", "-c", "-DNAME=first", source, cwd=tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cccl-3.5", "cutlass-3.3"])
@pytest.mark.parametrize("rdc", ["false", "true"])
def test_a_fixed_tree_compiles(name, rdc, tmp_path):
    projects.apply(copy_of(name, tmp_path))
    source = DATA / ("corpus/gemm.cu" if name.startswith("cutlass") else "corpus/algorithms.cu")
    arguments = ("-Iinclude", f"-rdc={rdc}", "--expt-relaxed-constexpr", "-c", source)
    output = toolchain.cuda(compiler_for(name), *arguments, cwd=tmp_path, strict=False)
    assert "visibility" not in output
