"""From symptom to cure on real libraries, with real builds."""

import re
import shlex
import shutil

import pytest

from cccl_fix.audit import audit
from cccl_fix.cli.main import main
from cccl_fix.migrate import migrate
from cccl_fix.options import Options
from tests.projects import write
from tests.repository import commit_everything, git, state, subjects
from tests.toolchain import compilers, corpus, cuda, exports

pytestmark = pytest.mark.slow

BRANCH = "cccl-fix/migrate"
# Fewer rules mean fewer analyses of the whole tree.
EXPOSURE = Options(select=("exposed-kernel", "exposed-kernel-pointer", "exposed-launch-cache"))
REDUCTION = """\
#include <cub/device/device_reduce.cuh>
int {name}(void* temporary, size_t& bytes, int* in, int* out, int n) {{
  return cub::DeviceReduce::{call};
}}
"""
REDUCTIONS = {
    "sum": "Sum(temporary, bytes, in, out, n)",
    "reduce": "Reduce(temporary, bytes, in, out, n, cub::Sum{}, 0)",
}
# A program that links to a library's instance of one function. Hiding that one breaks the link.
PLANTED = {
    "provider.cu": """
        #define CUB_DISABLE_NAMESPACE_MAGIC
        #define CUB_IGNORE_NAMESPACE_MAGIC_ERROR
        #include <cub/util_device.cuh>
        template cudaError_t cub::MaxSmOccupancy(int&, const void*, int, int);
    """,
    "client.cpp": """
        enum cudaError {};
        namespace cub { template <class K> cudaError MaxSmOccupancy(int&, K, int, int); }
        int main(int n, char** k) { return cub::MaxSmOccupancy<const void*>(n, k, 1, 0); }
    """,
}
CUTLASS_USE = """\
#include <cutlass/cutlass.h>
#include <cutlass/device_kernel.h>
struct Operator {
  struct Params { int* out; };
  struct SharedStorage {};
  __device__ void operator()(Params const& params, SharedStorage&) { *params.out = 1; }
};
void run(int* out) { cutlass::Kernel<Operator><<<1, 1>>>(Operator::Params{out}); }
"""


def repository_of(name, folder):
    return commit_everything(shutil.copytree(corpus(name), folder / "include"))


def library(source, tree):
    built = source.with_suffix(".so")
    cuda(compilers()[0], "-shared", "-I", tree, source, "-o", built, strict=False)
    return built


def reductions(folder, tree):
    sources = {f"{n}.cu": REDUCTION.format(name=n, call=call) for n, call in REDUCTIONS.items()}
    return [library(write(folder, sources) / name, tree) for name in sources]


def compile_command(source):
    nvcc = (compilers()[0], "-ccbin", "g++", "-std=c++17", "-Xcompiler=-fPIC", "-I.")
    return shlex.join([*nvcc, "-c", str(source), "-o", f"{source}.o"])


@pytest.fixture
def cccl(tmp_path, monkeypatch):
    tree = repository_of("cccl-2.3.2", tmp_path)
    monkeypatch.chdir(tree)
    return tree


def test_two_reduction_libraries_collide_until_they_are_migrated(cccl, tmp_path, capsys):
    libraries = [str(path) for path in reductions(tmp_path, cccl)]
    assert (
        main(["audit", *libraries, "--source", ".", f"--select={','.join(EXPOSURE.select)}"]) == 1
    )
    first = capsys.readouterr().out.split("\n\n")[1]
    assert first.startswith("collision: cub::MaxSmOccupancy ")
    assert "source: cub/util_device.cuh:614:" in first

    before = state(cccl)
    assert migrate(options=EXPOSURE).remaining.is_clean
    assert state(cccl) == before
    assert "cudaErrorInvalidDeviceFunction" in git(cccl, "log", f"HEAD..{BRANCH}")

    git(cccl, "switch", BRANCH)
    assert main(["audit", *map(str, reductions(tmp_path, cccl)), "--source", "."]) == 0


def test_the_one_fix_that_breaks_the_build_is_left_out(cccl, tmp_path, capsys):
    provider = compile_command(write(tmp_path, PLANTED) / "provider.cu")
    linking = "g++ -shared provider.cu.o -o p.so && g++ client.cpp p.so -Wl,--allow-shlib-undefined"
    scope = ("--select=exposed-kernel-pointer", "cub/util_device.cuh", "thrust/system/cuda")
    assert main(["migrate", *scope, "--verify", f"{provider} && cd .. && {linking}"]) == 1
    left_out = capsys.readouterr().out.partition("## Left out\n")[2].partition("\n## ")[0]
    assert re.findall(r"^`(\S+)` in", left_out, re.MULTILINE) == ["cub::MaxSmOccupancy"]
    assert re.search(r"undefined reference to .*MaxSmOccupancy", left_out)
    assert subjects(cccl) == ["Fix exposed-kernel-pointer in 4 places"]


def renamed(data):
    for old, new in ((b"CCCL_", b"ACME_"), (b"CUB_", b"BRICK_"), (b"THRUST_", b"SHOVE_")):
        data = data.replace(old, new)
    data = data.replace(b"_ATTRIBUTE_HIDDEN", b"_LOCAL").replace(b"_KERNEL_ATTRIBUTES", b"_ENTRY")
    return re.sub(rb"\bcub\b(?![/.])", b"brick", re.sub(rb"\bthrust\b(?![/.])", b"shove", data))


def test_a_fork_gets_its_own_spellings(cccl, tmp_path):
    for path in cccl.rglob("*"):
        if path.is_file() and ".git" not in path.parts:
            path.write_bytes(renamed(path.read_bytes()))
    commit_everything(cccl)
    migration = migrate(options=EXPOSURE)
    assert "brick::MaxSmOccupancy" in {f.symbol for c in migration.commits for f in c.fixed}
    added = re.findall(r"^\+.*", git(cccl, "diff", "HEAD", BRANCH), re.MULTILINE)
    assert any("_ACME_LOCAL" in line for line in added)
    assert any("BRICK_DETAIL_ENTRY" in line for line in added)
    assert not any(re.search("CCCL_|CUB_|__attribute__", line) for line in added)

    git(cccl, "switch", BRANCH)
    source = renamed(REDUCTION.format(name="sum", call=REDUCTIONS["sum"]).encode())
    assert not audit([library(write(tmp_path, {"sum.cu": source}) / "sum.cu", cccl)]).faults


def test_cutlass_has_no_such_macro_and_still_compiles(tmp_path, monkeypatch):
    tree = repository_of("cutlass-3.3", tmp_path)
    monkeypatch.chdir(tree)
    source = write(tmp_path, {"use.cu": CUTLASS_USE}) / "use.cu"
    assert [fault.symbol for fault in audit([library(source, tree)]).faults] == ["cutlass::Kernel"]

    migration = migrate(options=EXPOSURE, verify=compile_command(source))
    assert not migration.refusals
    has_new_file = any(commit.created for commit in migration.commits)
    assert migration.builds == 1 + len(subjects(tree)) + has_new_file
    git(tree, "switch", BRANCH)
    assert not any("cutlass::Kernel<" in name for name in exports(library(source, tree)))
