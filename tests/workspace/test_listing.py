"""Which files are read, in a repository and outside one."""

import pytest

import cccl_fix
from cccl_fix import Options
from cccl_fix.report.summary import limits_of_run
from tests import projects
from tests.repository import Repository

HELPER = "template <class K> void tune(K k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"


def kernels(root, *names):
    texts = (f"template <class T> __global__ void k{i}(T) {{}}\n" for i in range(len(names)))
    return projects.write(root, dict(zip(names, texts, strict=True)))


def reported(root, *paths):
    return sorted({path for path, *_ in projects.outcomes(projects.check(root, *paths), root)})


def notes(root, *paths):
    return " ".join(limits_of_run(projects.check(root, *paths)))


@pytest.fixture(params=["git", "no git"])
def root(request, tmp_path):
    if request.param == "git":
        return Repository(tmp_path / "project").root
    return projects.write(tmp_path / "project", {"cccl-fix.toml": ""})


def test_a_tracked_file_counts_whatever_gitignore_says(repo):
    kernels(repo.root, "core/a.cuh", "builder.cuh")
    repo.commit()
    kernels(repo.root, "core/untracked.cuh")
    repo.write({".gitignore": "core\nbuild*\n"})
    assert reported(repo.root) == ["builder.cuh", "core/a.cuh"]


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        ("*\n!*/\n!*.cuh\n", ["a.cuh", "src/deep/b.cuh"]),
        ("/*\n!/src\n*.cu\n", ["src/deep/b.cuh"]),
        ("*.cu\n!src\n", ["a.cuh", "src/deep/b.cuh"]),
        ("src/**\n!src/**/\n!src/**/*.cu\n", ["a.cuh", "src/c.cu"]),
        ("deep/\n[\n", ["a.cuh", "src/c.cu"]),
    ],
)
def test_gitignore_means_the_same_with_and_without_git(root, rules, kept):
    kernels(root, "a.cuh", "src/c.cu", "src/deep/b.cuh")
    assert reported(projects.write(root, {".gitignore": rules})) == kept


def test_a_named_folder_is_taken_whole_even_if_it_is_ignored(repo):
    kernels(repo.root, "build/tracked.cuh")
    repo.commit()
    kernels(
        projects.write(repo.root, {".gitignore": "build/\n"}), "build/tracked.cuh", "build/new.cuh"
    )
    assert reported(repo.root, "build") == ["build/new.cuh", "build/tracked.cuh"]


def test_a_project_inside_an_ignored_folder_is_checked(repo):
    repo.commit({".gitignore": "work/\n"})
    inner = kernels(projects.write(repo.root / "work", {"cccl-fix.toml": ""}), "a.cuh")
    assert reported(inner) == ["a.cuh"]


def test_an_environment_is_left_out(root):
    kernels(projects.write(root, {"env/pyvenv.cfg": ""}), "a.cuh", "env/include/b.cuh")
    assert projects.check(root).summary.files_read == 1


def test_a_nested_repository_is_read_only_if_it_is_named(root):
    kernels(Repository(root / "other").root, "b.cuh")
    kernels(root, "a.cuh")
    assert projects.check(root).summary.files_read == 1
    assert "nested repositories (other)" in notes(root)
    assert notes(root, "a.cuh") == ""
    assert reported(root, "other") == ["other/b.cuh"]
    assert reported(root, ".", "other") == ["a.cuh", "other/b.cuh"]


def test_of_a_nested_repository_only_what_is_included_is_read(root):
    dependency = Repository(root / "clones/dep")
    dependency.write({"include/dep/tune.h": HELPER, "src/unrelated.cu": "__global__ void k() {}\n"})
    user = "#include <dep/tune.h>\ntemplate <class K> void user(K k) { tune(k); }\n"
    report = projects.check(projects.write(root, {"a.cuh": user}))
    assert [finding.symbol for finding in report.findings] == ["user"]
    assert (report.summary.files_read, report.summary.missing_dependencies) == (2, ())


def test_a_header_that_appears_in_a_nested_repository_is_seen_by_a_cached_run(root):
    dependency = Repository(root / "dep")
    projects.write(
        root, {"a.cuh": "#include <dep/tune.h>\ntemplate <class K> void user(K k) { tune(k); }\n"}
    )
    assert cccl_fix.check(root).is_clean
    dependency.write({"include/dep/tune.h": HELPER})
    assert not cccl_fix.check(root).is_clean


def test_a_linked_folder_inside_the_project_is_checked(root):
    kernels(root, "src/lib/a.cuh", "src/other/b.cuh", "third_party/dep/c.cuh")
    (root / "include").mkdir()
    (root / "include/lib").symlink_to("../src/lib")
    (root / "include/dep").symlink_to("../third_party/dep")
    assert reported(root, "include") == ["src/lib/a.cuh"]


def test_a_link_out_of_the_project_is_named_in_the_summary(root, tmp_path):
    (root / "include").symlink_to(kernels(tmp_path / "elsewhere", "a.cuh"))
    assert reported(root) == []
    assert "links that lead out of the project (include)" in notes(root)
    assert len(projects.check(root, "include").findings) == 1


def test_the_summary_says_when_git_could_not_list_a_repository(tmp_path):
    projects.write(kernels(tmp_path, "a.cuh"), {".git": "gitdir: gone\n"})
    assert reported(tmp_path) == ["a.cuh"]
    assert "git ls-files failed" in notes(tmp_path)


def test_no_paths_are_nothing_to_do(root, monkeypatch):
    monkeypatch.chdir(kernels(root, "a.cuh"))
    before = projects.snapshot(root)
    assert cccl_fix.check([]).summary.files_read == 0
    assert cccl_fix.fix([]).changes == ()
    assert projects.snapshot(root) == before


@pytest.mark.parametrize(
    "option",
    [
        {"select": "exposed-kernel-pointer"},
        {"extend_select": "internal-constant"},
        {"ignore": "exposed-kernel"},
        {"defines": "QUIET"},
        {"exclude": "b.cuh"},
        {"include_dirs": "../dependency"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_lone_string_is_one_value(root, option, monkeypatch):
    text = "#include <tune.h>\n#ifndef QUIET\ntemplate <class K> void user(K k) { tune(k); k<<<1, 1>>>(); }\n#endif\n"
    projects.write(
        root,
        {
            "a.cuh": text + "namespace a::b { static constexpr int n = 1; }\n",
            "../dependency/tune.h": HELPER,
        },
    )
    monkeypatch.chdir(kernels(root, "b.cuh"))
    listed = {name: (value,) for name, value in option.items()}
    assert (
        cccl_fix.check(".", Options(**option))
        == cccl_fix.check(".", Options(**listed))
        != cccl_fix.check(".")
    )


def test_a_cmake_build_folder_counts_as_ignored(root):
    kernels(root, "include/a.cuh", "out/include/a.cuh", "in_source/b.cuh")
    marks = ("out/CMakeCache.txt", "in_source/CMakeCache.txt", "in_source/CMakeLists.txt")
    projects.write(root, dict.fromkeys(marks, ""))
    assert reported(root) == ["in_source/b.cuh", "include/a.cuh"]
    assert reported(root, "out") == ["out/include/a.cuh"]


def test_no_macro_is_defined_in_a_header_that_cmake_makes(root):
    config = "#pragma once\n#define LIB_VERSION 1\n"
    files = {
        "include/lib/config.h.in": config,
        "include/lib/tune.cuh": f"#include <lib/config.h>\n{HELPER}",
        "out/CMakeCache.txt": "",
        "out/include/lib/config.h": config,
    }
    for include_dirs in ((), (str(root / "out/include"),)):
        outcome = projects.apply(projects.write(root, files), include_dirs=include_dirs)
        assert [change.path for change in outcome.changes] == [str(root / "include/lib/tune.cuh")]


def test_tracked_files_count_under_an_ignored_root(repo):
    kernels(projects.write(repo.root / "lib", {"cccl-fix.toml": ""}), "a.cuh")
    repo.commit()
    repo.write({".gitignore": "lib/\n", "lib/.gitignore": "*.cuh\n"})
    assert reported(repo.root / "lib") == ["a.cuh"]


def test_a_readme_does_not_keep_the_ignored_code_of_a_named_folder_out(repo):
    repo.commit({".gitignore": "made/*.cuh\n", "made/README": "Made by the build.\n"})
    assert reported(kernels(repo.root, "made/a.cuh"), "made") == ["made/a.cuh"]


def test_the_summary_names_a_link_to_an_ignored_folder(root):
    kernels(projects.write(root, {".gitignore": "real/\n", "pages/a.md": ""}), "real/a.cuh")
    (root / "include").symlink_to("real")
    (root / "docs").symlink_to("pages")
    assert "links to ignored folders (include)" in notes(root)
    assert reported(root, "include") == ["real/a.cuh"]
    assert "Not checked" not in notes(root, "include")


def test_the_summary_names_what_a_sparse_checkout_leaves_out(repo):
    kernels(repo.root, "include/a.cuh", "src/b.cuh")
    repo.commit()
    repo.git("sparse-checkout", "set", "src")
    assert "outside the sparse checkout (include/a.cuh)" in notes(repo.root)
    assert "sparse" not in notes(repo.root, "src")


def test_the_summary_names_a_named_file_that_is_not_taken_for_code(root):
    kernels(root, "alone.def", "included.def")
    projects.write(root, {"a.cuh": '#include "included.def"\n'})
    assert "CUDA or Python (alone.def)" in notes(root, "alone.def", "included.def")
    assert reported(root, "alone.def", "included.def") == ["included.def"]


def test_a_confined_run_reads_no_configuration_outside(tmp_path):
    kernels(projects.write(tmp_path, {"cccl-fix.toml": 'ignore = ["exposed-kernel"]'}), "in/a.cuh")
    assert not projects.check(tmp_path, "in").findings
    assert projects.check(tmp_path, "in", confine_to=str(tmp_path / "in")).findings
    with pytest.raises(cccl_fix.CcclFixError, match="gone: no such folder"):
        projects.check(tmp_path, "in", confine_to=str(tmp_path / "gone"))
