"""What is read, what is reported and what is rewritten."""

import json

import pytest

from tests import projects
from tests.repository import Repository

KERNEL = "template <class T> __global__ void k(T) {}\n"
HELPER = "template <class K> void tune(K k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"


def reported(root, *paths, **options):
    return sorted(
        {path for path, *_ in projects.outcomes(projects.check(root, *paths, **options), root)}
    )


@pytest.fixture
def root(tmp_path):
    return Repository(tmp_path).root


def kernels(root, *names):
    return projects.write(
        root, {name: KERNEL.replace("k(", f"k{i}(") for i, name in enumerate(names)}
    )


def test_headers_of_every_extension_and_of_none(root):
    names = ["a.cuh", "b.HPP", "c.inl", "d.cu", "e.h++", "lib/plain"]
    kernels(root, *names, "notes.txt")
    assert reported(root) == names


def test_gitignore_is_obeyed_unless_the_path_is_named(root):
    kernels(root, "a.cuh", "build/b.cuh", "lib/c.cuh", "lib/kept.cuh")
    projects.write(root, {".gitignore": "build/\n", "lib/.gitignore": "*.cuh\n!kept.cuh\n"})
    assert reported(root) == ["a.cuh", "lib/kept.cuh"]
    assert reported(root, "build") == ["build/b.cuh"]


@pytest.mark.parametrize(
    "folder", ["third_party/x", "build/_deps/x", "tests", "lib/examples", "benchmarks"]
)
def test_a_passed_over_folder_counts_only_if_it_is_named(folder, root):
    kernels(root, "lib/a.cuh", f"{folder}/deep/b.cuh")
    assert reported(root) == ["lib/a.cuh"]
    assert sum(projects.check(root).summary.passed_over.values()) == 1
    assert reported(root, f"{folder}/deep/b.cuh") == []
    assert reported(root, folder) == reported(root, f"{folder}/deep") == [f"{folder}/deep/b.cuh"]


def test_submodules_and_nested_libraries_are_vendored(root):
    kernels(
        root,
        "mine/a.cuh",
        "libs/module/b.cuh",
        "copies/cub/cub.cuh",
        "include/cutlass/cutlass.h",
        "include/mine/c.cuh",
    )
    Repository(root / "libs/module").commit()
    Repository(root).commit()
    assert reported(root) == ["include/mine/c.cuh", "mine/a.cuh"]


def test_a_library_that_is_the_project_is_not_vendored(root):
    names = ["cub/cub/cub.cuh", "extra/a.cuh", "libcudacxx/include/b.cuh"]
    assert reported(kernels(root, *names)) == names


CUB = ["cub/cub.cuh", "cub/device/scan.cuh", "cub/util.cuh"]


@pytest.mark.parametrize(
    "library",
    [
        CUB,
        ["thrust/version.h", "thrust/a.h"],
        ["include/cute/config.hpp", "include/cutlass/cutlass.h"],
    ],
    ids=["CUB", "Thrust", "CUTLASS"],
)
@pytest.mark.parametrize(
    "added",
    [["demo/main.cu"], ["src/a.cu", "src/b.cu", "src/detail/a.h"], ["main.cu", "main.h"]],
    ids=["demo", "src", "top"],
)
def test_a_fork_that_adds_sources_is_not_vendored(library, added, root):
    assert reported(kernels(root, *library, *added)) == sorted(library + added)


def test_a_copy_inside_a_fork_is_vendored(root):
    own = ["src/a.cu", "thrust/version.h"]
    assert reported(kernels(root, *own, *(f"dependencies/{name}" for name in CUB))) == own


@pytest.mark.parametrize(
    ("place", "own"),
    [
        ("", ["include/mine/a.cuh", "main.cu"]),
        ("", ["include/bench/a.cuh", "main.cu"]),
        ("", ["src/a.cu", *(f"src/h{number}.cuh" for number in range(4))]),
        ("libs/", ["src/a.cu"]),
        ("cub/", ["src/a.cu"]),
    ],
    ids=["a library", "a library named bench", "a larger program", "further down", "a checkout"],
)
def test_a_copy_beside_another_project_is_vendored(place, own, root):
    assert reported(kernels(root, *own, *(place + name for name in CUB))) == own


@pytest.mark.parametrize("folder", ["include/bench", "include/lib/testing", "a/include/examples"])
def test_a_header_under_include_is_public_whatever_its_folder_is_called(folder, root):
    kernels(root, f"{folder}/a.cuh", f"{folder}/program.cu", f"tests/{folder}/b.cuh")
    assert reported(root) == [f"{folder}/a.cuh"]


def test_a_header_under_include_is_public_where_nothing_marks_the_root(tmp_path):
    kernels(tmp_path, "include/lib/bench/a.cuh")
    assert reported(tmp_path, "include/lib") == ["include/lib/bench/a.cuh"]


def test_a_checkout_under_a_folder_named_include_still_has_tests(tmp_path):
    assert reported(kernels(Repository(tmp_path / "include/lib").root, "tests/a.cuh")) == []


def test_a_header_that_a_library_header_includes_is_no_benchmark(root):
    kernels(root, "lib/bench/timer.cuh", "lib/bench/unused.cuh")
    projects.write(root, {"lib/lib.cuh": '#include "bench/timer.cuh"\n'})
    assert reported(root) == ["lib/bench/timer.cuh"]


@pytest.mark.parametrize("arguments", [[], ["--diff"], ["--apply"]])
def test_the_summary_leads_with_it_if_most_is_passed_over(arguments, repo, command):
    kernels(repo.root, "third_party/x/a.cuh", "third_party/y/tests/b.cuh", "my lib/tests/c.cuh")
    projects.write(repo.root, {"own.h": "int own();\n"})
    done = command(*arguments)
    assert done.status == 0
    assert " ".join((done.out + done.err).split()).startswith(
        "Most of what was named is passed over by some or all rules (3 of 4 files). "
        "To check a folder, name it as a PATH: third_party, 'my lib/tests'. Checked 2 files"
    )
    summary = json.loads(command("--format=json").out)["summary"]
    assert summary["folders_to_name"] == ["third_party", "my lib/tests"]
    assert command("third_party", "my lib/tests").status == 1


def test_the_summary_does_not_lead_with_half(repo, command):
    projects.write(kernels(repo.root, "third_party/a.cuh"), {"own.h": "int own();\n"})
    assert command().out.startswith("Checked 1 file")


def test_programs_and_hidden_sources_are_no_libraries(root):
    kernels(root, "hidden.cu", "plain.cu")
    entries = [
        {"directory": str(root), "file": name, "command": f"nvcc {flags} -c {name}"}
        for name, flags in (("hidden.cu", "-Xcompiler=-fvisibility=hidden"), ("plain.cu", ""))
    ]
    projects.write(
        root,
        {"tool.cu": KERNEL + "int main() {}\n", "b/compile_commands.json": json.dumps(entries)},
    )
    assert reported(root, build_dir=str(root / "b")) == ["plain.cu"]


def test_files_that_only_nvrtc_compiles(root):
    kernels(root, "rtc/a.cuh", "b.cuh")
    guarded = "#ifndef __CUDACC_RTC__\n#error for NVRTC\n#endif\n" + KERNEL
    projects.write(root, {"c.cuh": guarded, "cccl-fix.toml": 'nvrtc-only = ["rtc/"]'})
    assert reported(root) == ["b.cuh"]


def test_one_file_gets_the_findings_and_fixes_of_a_whole_run(root):
    files = {
        "include/lib/deep/tune.cuh": HELPER,
        "include/lib/user.cuh": "template <class K> void user(K k) { tune(k); }\n",
    }
    projects.write(root, files)
    whole = projects.check(root).findings
    assert len(whole) == 2
    assert projects.check(root, "include/lib/user.cuh").findings == whole[1:]


def test_no_existing_file_outside_the_paths_changes(root):
    files = {
        "a/declared.cuh": 'template <class T> __global__ void k(T);\n#include "../b/defined.cuh"\n',
        "b/defined.cuh": KERNEL,
    }
    (finding,) = projects.check(projects.write(root, files), "a").findings
    assert finding.fix is None
    assert "b/defined.cuh" in finding.no_fix_reason


def test_a_dependency_is_read_through_an_include_folder(tmp_path):
    projects.write(tmp_path / "dep", {"dep/tune.h": HELPER})
    header = "#include <dep/tune.h>\ntemplate <class K> void user(K k) { tune(k); }\n"
    root = projects.write(tmp_path / "project", {"a.h": header})
    assert projects.check(root).summary.missing_dependencies == ("dep",)
    assert reported(root) == []
    assert reported(root, include_dirs=(str(tmp_path / "dep"),)) == ["a.h"]


def test_the_helpers_of_a_library_that_was_not_found_are_known(root):
    header = """
        #include <cub/cub.cuh>
        template <class K> void a(K k, int n) { cub::MaxSmOccupancy(n, k, 1); } // expect: exposed-kernel-pointer
        template <class K> void b(K k) { thrust::cuda_cub::launcher::triple_chevron(1, 1).doit(k); } // expect: exposed-kernel-pointer
        template <class K> void c(K k) { cub::KernelConfig c; c.Init<int>(k); } // expect: exposed-kernel-pointer
        template <class K, class Other> void d(K k, Other other) { other.doit(k); }
        """
    projects.assert_findings(projects.write(root, {"a.cuh": header}))


def test_defines_decide_conditions(root):
    projects.write(root, {"a.cuh": f"#if LEVEL > 1\n{KERNEL}#endif\n"})
    assert reported(root) == reported(root, defines=("LEVEL=2",)) == ["a.cuh"]
    assert reported(root, defines=("LEVEL",)) == []


def test_code_that_cannot_be_read_is_reported(root):
    projects.write(root, {"a.cuh": "\nDECLARE_KERNEL(__global__, (int*) ;\n"})
    assert [entry.line for entry in projects.check(root).unanalyzed] == [2]
    assert projects.check(root, ignore=("unanalyzed",)).is_clean
