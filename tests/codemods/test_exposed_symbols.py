"""The `exposed-` rules, judged by what a built library exports.

A name with `hide_` in it has to be exported before the fix and not after. One with `keep_` stays.
"""

import re

import pytest

from tests import projects, toolchain

STANDARD = re.compile(r"\bstd::(call_once|once_flag|__invoke|forward|__addressof)")
BUILDS = [
    pytest.param(nvcc, host, id=f"{index}-{host}")
    for index, nvcc in enumerate(toolchain.compilers())
    for host in ("g++", toolchain.CLANG)
]


def exported_names(root, nvcc, *flags, host="g++"):
    toolchain.cuda(
        nvcc, "-Iinclude", "-shared", "use.cu", "-o", "lib.so", *flags, cwd=root, host=host
    )
    # Standard templates that are instantiated on a local lambda carry its function's name.
    names = [name for name in toolchain.exports(root / "lib.so") if not STANDARD.search(name)]
    (root / "lib.so").unlink()
    return set(re.findall(r"(?:hide|keep)_\w+", "\n".join(names)))


def written_names(root):
    return set(
        re.findall(r"\b(?:hide|keep)_\w+", b"".join(projects.snapshot(root).values()).decode())
    )


@pytest.mark.parametrize("case", ["pointers", "kernels"])
def test_findings(case, tmp_path):
    projects.assert_findings(projects.copy_case(case, tmp_path))


@pytest.mark.parametrize("case", ["pointers", "kernels"])
def test_each_finding_is_really_exported(case, tmp_path):
    projects.copy_case(case, tmp_path)
    exported = exported_names(tmp_path, toolchain.compilers()[0])
    assert written_names(tmp_path) - exported <= {"hide_fill_"}


@pytest.mark.parametrize(("nvcc", "host"), BUILDS)
@pytest.mark.parametrize(
    ("case", "force_inline"), [("pointers", False), ("pointers", True), ("kernels", False)]
)
def test_fixed_code_exports_only_what_it_should(case, force_inline, nvcc, host, tmp_path):
    projects.copy_case(case, tmp_path)
    kept = {name for name in written_names(tmp_path) if name.startswith("keep_")}
    assert projects.apply(tmp_path, force_inline=force_inline).remaining.is_clean
    other_arms = ["-rdc=true", "-DSHAPES_WIDE", "-DSHAPES_TUNED", "-DSHAPES_VERBOSE"]
    for flags in ([], other_arms) if host == "g++" else ([],):
        assert exported_names(tmp_path, nvcc, *flags, host=host) == kept


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_kernel_defined_in_a_header_links_from_two_sources(nvcc, tmp_path):
    projects.write(
        tmp_path,
        {
            "include/reset.cuh": """
                __global__ void hide_reset(int* p); // expect: exposed-kernel unsafe
                __global__ void hide_reset(int* p) { *p = 0; }
                """,
            "use.cu": "#include <reset.cuh>\nvoid use(int* p) { hide_reset<<<1, 1>>>(p); }\n",
            "idle.cu": "#include <reset.cuh>\n",
        },
    )
    projects.assert_findings(tmp_path)
    assert projects.apply(tmp_path).changes == ()
    projects.apply(tmp_path, unsafe=True)
    assert exported_names(tmp_path, nvcc, "idle.cu") == set()


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_misplaced_attribute_does_not_count(nvcc, tmp_path):
    header = """
        template <class K> int* hide_late(K k, int* p); // expect: exposed-kernel-pointer
        template <class K> __attribute__((visibility("hidden"))) int* hide_late(K k, int* p)
        { k<<<1, 1>>>(p); return p; }
        template <class K>
        int* __attribute__((visibility("hidden"))) hide_starred(K k, int* p) // expect: exposed-kernel-pointer
        { k<<<1, 1>>>(p); return p; }
        """
    source = "#include <a.cuh>\nvoid (*k)(int*);\nvoid use(int* p) { hide_late(k, p); hide_starred(k, p); }"
    projects.write(tmp_path, {"include/a.cuh": header, "use.cu": source})
    projects.assert_findings(tmp_path)
    projects.apply(tmp_path)
    # The misplaced attributes draw warnings of their own.
    toolchain.cuda(
        nvcc, "-Iinclude", "-shared", "use.cu", "-o", "lib.so", cwd=tmp_path, strict=False
    )
    assert not [name for name in toolchain.exports(tmp_path / "lib.so") if "hide_" in name]


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_fixes_build_as_cxx14_and_with_a_plain_compiler(nvcc, tmp_path):
    header = """
        #include <cuda_runtime.h>
        template <class K> inline void hide_tune(K k) { cudaFuncSetCacheConfig((const void*) k, cudaFuncCachePreferL1); }
        """
    source = "#include <a.h>\nvoid use() { hide_tune(use); }\n"
    projects.write(tmp_path, {"include/a.h": header, "use.cu": source, "use.cpp": source})
    projects.apply(tmp_path, force_inline=True)
    toolchain.cuda(nvcc, "-Iinclude", "-c", "use.cu", cwd=tmp_path, std="c++14")
    include = toolchain.toolkit_folder(nvcc, "cuda_runtime_api.h")
    for host in ("g++", toolchain.CLANG):
        flags = [
            "-std=c++11",
            "-Wall",
            "-Wextra",
            "-pedantic",
            "-Werror",
            "-Iinclude",
            "-isystem",
            include,
        ]
        toolchain.run(host, *flags, "-fPIC", "-shared", "use.cpp", "-o", "lib.so", cwd=tmp_path)
        assert toolchain.exports(tmp_path / "lib.so") == ["use()"]
