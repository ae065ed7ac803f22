"""Stored settings and suppression comments."""

import pytest

from cccl_fix import CcclFixError
from tests import projects

KERNEL = "template <class T>\n__global__ void k(T) {}"
BOTH = {"lib/a.cuh": KERNEL + "\n__device__ const int x = 1;\n"}


def rules(root, *paths, **options):
    return [finding.rule for finding in projects.check(root, *paths, **options).findings]


@pytest.mark.parametrize(
    ("name", "table"), [("cccl-fix.toml", ""), ("pyproject.toml", "[tool.cccl-fix]\n")]
)
def test_rules_are_chosen_in_either_file_and_options_win(name, table, tmp_path):
    projects.write(tmp_path, BOTH | {name: f'\ufeff{table}ignore = ["exposed-kernel"]\r\n'})
    assert rules(tmp_path, "lib") == ["duplicated-device-constant"]
    assert rules(tmp_path, select=("exposed-kernel",)) == ["exposed-kernel"]


def test_excludes_defines_include_folders_and_launch_functions(tmp_path):
    projects.write(tmp_path / "dep", {"dep.h": "#define DEP_ON 0\n"})
    settings = """
        exclude = ["old/"]
        defines = ["LEVEL=0"]
        include-dirs = ["../dep"]
        launch-functions = { "rt::submit" = 1 }
        """
    files = {
        "cccl-fix.toml": settings,
        "old/a.cuh": KERNEL,
        "b.cuh": f"#include <dep.h>\n#if LEVEL || DEP_ON\n{KERNEL}\n#endif\n",
        "c.cuh": "template <class K> void f(K k) { rt::submit(0, k); } // expect: exposed-kernel-pointer",
    }
    projects.assert_findings(projects.write(tmp_path / "project", files))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("exlude = []", "unknown key 'exlude'; did you mean 'exclude'"),
        ("macros.hiden = 'X'", "did you mean 'hidden'"),
        ("select = ['exposed-kernal']", "did you mean 'exposed-kernel'"),
        ("exclude = 'a'", "Expected `array`"),
        ("support-prefix = 'a b'", "support-prefix"),
        ("defines = ['a b']", "cannot define"),
        ("exclude = [", "cccl-fix.toml"),
    ],
)
def test_a_mistake_is_named(settings, message, tmp_path):
    with pytest.raises(CcclFixError, match=message):
        projects.check(projects.write(tmp_path, BOTH | {"cccl-fix.toml": settings}))


@pytest.mark.parametrize(
    "header",
    [
        f"{KERNEL} // cccl-fix: ignore[exposed-kernel] looked up by name",
        f"// cccl-fix: ignore[exposed-kernel] above the whole declaration\n{KERNEL}",
        KERNEL.replace("\n", "\n/* cccl-fix: ignore[exposed-kernel] */\n"),
        f"// cccl-fix: off\n{KERNEL}\n// cccl-fix: on\n",
    ],
)
def test_a_comment_suppresses_a_finding_and_its_fix(header, tmp_path):
    outcome = projects.apply(projects.write(tmp_path, {"a.cuh": header}))
    assert outcome.remaining.is_clean
    assert outcome.changes == ()


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[exposed-kernel]", "no `exposed-kernel` finding"),
        ("ignore[exposed-kernal]", "did you mean 'exposed-kernel'"),
        ("off", "no finding"),
        ("ignroe[exposed-kernel]", "expected `ignore"),
    ],
)
def test_a_comment_that_does_nothing_is_reported(comment, message, tmp_path):
    projects.write(tmp_path, {"a.cuh": f"// cccl-fix: {comment}\nint f();\n"})
    (finding,) = projects.check(tmp_path).findings
    assert (finding.rule, finding.line) == ("unused-suppression", 1)
    assert message in finding.message
    assert projects.check(tmp_path, ignore=("unused-suppression",)).is_clean


def test_a_comment_for_a_rule_that_is_not_run_is_left_alone(tmp_path):
    projects.write(tmp_path, {"a.cuh": f"// cccl-fix: ignore[exposed-kernel]\n{KERNEL}"})
    assert projects.check(tmp_path, select=("host-only-constant",)).is_clean
