"""Errors and warnings: which is which, their order, and the status."""

import json

import pytest

from tests.projects import check, write

KERNEL = "template <class T> __global__ void fill(T* out) { *out = T{}; }\n"
LANE = "__device__ unsigned lane() { return threadIdx.x % 32; }\n"
SETTER = """
    static __constant__ float gain;
    inline void set_gain(float value) { cudaMemcpyToSymbol(gain, &value, sizeof value); }
"""
UNCAST = """
    #include <cuda_runtime_api.h>
    static void ask(cudaFuncAttributes* out, void (*k)()) { cudaFuncGetAttributes(out, k); }
"""


def sources(*names, body="", header="shared.h"):
    return {
        f"src/{name}": f'#include "{header}"\nvoid {name[0]}() {{ {body} }}\n' for name in names
    }


RDC = """
    add_library(both src/a.cu src/b.cu)
    set_target_properties(both PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
"""
TWO = sources("a.cu", "b.cu")


@pytest.mark.parametrize(
    ("header", "others", "rule", "severity"),
    [
        (LANE, {}, "definition-in-header", "warning"),
        (LANE, TWO, "definition-in-header", "error"),
        ("__device__ int count;", TWO, "definition-in-header", "warning"),
        ("__device__ int count;", TWO | {"CMakeLists.txt": RDC}, "definition-in-header", "error"),
        (KERNEL, TWO, "exposed-kernel", "warning"),
        ("__global__ void clear() {}", sources("a.cu"), "exposed-kernel", "warning"),
        ("__global__ void clear() {}", TWO, "exposed-kernel", "error"),
        (SETTER, {}, "per-source-device-symbol", "warning"),
        (SETTER, sources("a.cu", "b.cu", body="set_gain(1);"), "per-source-device-symbol", "error"),
        (UNCAST, sources("a.cu"), "uncast-kernel-pointer", "warning"),
        (UNCAST, sources("a.cpp"), "uncast-kernel-pointer", "error"),
        ("__device__ constexpr int odd[] = {1, 3};", TWO, "duplicated-device-constant", "warning"),
        (
            "constexpr int odd[] = {1, 3};\n__device__ inline int at(int i) { return odd[i]; }",
            {},
            "host-only-constant",
            "error",
        ),
    ],
)
def test_an_error_needs_nothing_that_was_not_shown(header, others, rule, severity, tmp_path):
    write(tmp_path, {"src/shared.h": header + "\n", **others})
    report = check(tmp_path, select=(rule,), rehearse=False)
    assert [finding.severity for finding in report.findings] == [severity]


@pytest.fixture
def mixed(repo):
    repo.write({"src/early.cuh": KERNEL, "src/shared.h": LANE, **TWO})


def test_errors_come_first_at_each_format_s_level(mixed, command):
    def output(name):
        return command("--format", name).out

    text = output("text")
    assert text.startswith("error: definition-in-header: ") and "1 is an error" in text
    assert [f["severity"] for f in json.loads(output("json"))["findings"]] == ["error", "warning"]
    results = json.loads(output("sarif"))["runs"][0]["results"]
    assert [result["level"] for result in results] == ["error", "warning"]
    assert [line.split()[0] for line in output("github").splitlines()] == ["::error", "::warning"]
    assert [issue["severity"] for issue in json.loads(output("gitlab"))] == ["critical", "major"]
    diagnostics = json.loads(output("rdjson"))["diagnostics"]
    assert [each["severity"] for each in diagnostics] == ["ERROR", "WARNING"]


def test_the_concise_format_has_one_line_for_each_finding(mixed, command):
    done = command("--format", "concise")
    assert done.out.splitlines() == [
        "src/shared.h:1:21: error: `lane` is not inline, and is defined by both a.cu and "
        "b.cu [definition-in-header]",
        "src/early.cuh:1:36: warning: kernel `fill` is exported, and another library's copy can "
        "replace it [exposed-kernel]",
    ]
    assert "2 findings" in done.err


@pytest.mark.parametrize("mode", [(), ("--diff",)])
def test_fail_on_error_lets_warnings_pass(mode, mixed, repo, command):
    assert command(*mode, "--fail-on", "error").status == 1
    repo.write({"src/shared.h": f"inline {LANE}"})
    assert command(*mode).status == 1
    passed = command(*mode, "--fail-on", "error")
    assert passed.status == 0 and "early.cuh" in passed.out
    repo.write({"cccl-fix.toml": 'fail-on = "error"\n'})
    assert command(*mode).status == 0
    assert command(*mode, "--fail-on", "warning").status == 1
