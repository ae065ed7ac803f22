"""The `exposed-` rules report what only a source declares if they are asked to."""

import json

from cccl_fix.analysis.project.scope import SOURCE_ONLY
from tests.projects import check, write

KERNEL = "__global__ void fill(int* items) { *items = 0; }\n"


def symbols(root):
    return [finding.symbol for finding in check(root, check_sources=False).findings]


def test_a_source_is_passed_over_and_counted(tmp_path):
    write(tmp_path, {"a.cu": KERNEL + KERNEL.replace("fill", "other"), "b.cu": f"static {KERNEL}"})
    report = check(tmp_path, check_sources=False)
    assert report.is_clean
    assert report.summary.passed_over == {SOURCE_ONLY: 1}


def test_the_option_and_the_key_turn_sources_on(tmp_path, command):
    write(tmp_path, {"a.cu": KERNEL})
    assert command(str(tmp_path)).status == 0
    report = json.loads(command("--check-sources", "--format", "json", str(tmp_path)).out)
    assert [finding["symbol"] for finding in report["findings"]] == ["fill"]
    assert report["summary"]["passed_over"] == {}
    write(tmp_path, {"cccl-fix.toml": "check-sources = true\n"})
    assert command(str(tmp_path)).status == 1


def test_a_declaration_in_a_header_is_enough(tmp_path):
    header = "#pragma once\n__global__ void fill(int* items);\n"
    write(tmp_path, {"a.cuh": header, "a.cu": f'#include "a.cuh"\n{KERNEL}'})
    assert symbols(tmp_path) == ["fill"]


def test_a_source_that_a_header_includes_is_reported(tmp_path):
    write(tmp_path, {"a.cuh": '#pragma once\n#include "a.cu"\n', "a.cu": KERNEL})
    assert symbols(tmp_path) == ["fill"]


def test_a_python_string_is_reported(tmp_path):
    call = f'load_inline("m", "", cuda_sources="""\n{KERNEL}""")\n'
    write(tmp_path, {"build.py": f"from torch.utils.cpp_extension import load_inline\n{call}"})
    assert symbols(tmp_path) == ["fill"]


def test_a_suppression_in_a_source_is_not_unused(tmp_path):
    comments = ("// cccl-fix: ignore[exposed-kernel] looked up by name", "// cccl-fix: ignore")
    write(tmp_path, {f"{n}.cu": f"{comment}\n{KERNEL}" for n, comment in enumerate(comments)})
    assert symbols(tmp_path) == []
