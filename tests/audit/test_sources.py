"""`cccl-fix audit --source`."""

import json
import shutil
from pathlib import Path

import pytest

from cccl_fix.audit import audit
from cccl_fix.cli.main import main
from tests.audit.projects import compile_objects, link
from tests.projects import write
from tests.toolchain import compilers, cuda

HEADER = Path(__file__).parents[1] / "data/audit/library.cuh"
USE = """\
#include <library.cuh>
__global__ void elsewhere() {}
void host(int*) {}
void use(int* p) {
  lib::run(p);
  lib::describe(lib::fill<int>, 1);
  lib::describe("text");
  lib::describe(host, p);
  lib::other::describe(1, 2);
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("project"), {"use.cu": USE})
    (folder / "include").mkdir()
    shutil.copy(HEADER, folder / "include")
    cuda(compilers()[0], "-shared", "-Iinclude", "use.cu", "-o", "lib.so", cwd=folder, strict=False)
    return folder


def test_each_symbol_gets_its_line_and_no_namesake_is_accused(project):
    result = audit([project / "lib.so"], source=project / "include")
    found = {
        f.symbol: (f.rule, [s.line for s in f.sources], len(f.instances)) for f in result.faults
    }
    assert found == {
        "elsewhere": ("exposed-kernel", [], 1),
        "lib::fill": ("exposed-kernel", [8], 1),
        "lib::describe": ("exposed-kernel-pointer", [12], 1),
        "lib::run::configured": ("exposed-launch-cache", [27], 1),
    }


def test_the_reports_give_the_line_and_the_fix(project, monkeypatch, capsys):
    monkeypatch.chdir(project)
    assert main(["audit", "lib.so", "--source", "include", "--format", "json"]) == 1
    findings = {f["symbol"]: f for f in json.loads(capsys.readouterr().out)["findings"]}
    (source,) = findings["lib::fill"]["sources"]
    assert (source["path"], source["line"]) == ("include/library.cuh", 8)

    assert main(["audit", "lib.so", "--source", "include"]) == 1
    text = " ".join(capsys.readouterr().out.split())
    assert f"source: include/library.cuh:8:17 fix: {source['fix']['title'].rstrip('.')}" in text
    assert "source: no such finding in include" in text


def test_what_only_a_source_declares_is_tied_to_its_line(project, command):
    text = " ".join(command("audit", str(project / "lib.so"), "--source", str(project)).out.split())
    assert "use.cu:2:17" in text
    assert "cccl-fix migrate --check-sources" in text


def test_every_rule_is_tied_to_its_line(tmp_path):
    library = link(tmp_path / "faults.so", compile_objects(tmp_path)[0])
    faults = audit([library], source=tmp_path / "faults.cu").faults
    assert {(f.rule, f.symbol, *(s.line for s in f.sources)) for f in faults} == {
        ("exposed-kernel", "fill", 1),
        ("exposed-kernel-pointer", "launch", 5),
        ("exposed-device-symbol", "upload", 6),
        ("exposed-launch-cache", "configured", 7),
    }


def test_vendored_headers_are_in_the_binary_too(project, tmp_path, monkeypatch, command):
    write(tmp_path, {"cccl-fix.toml": "", "own.h": "int own();"})
    shutil.copytree(project / "include", tmp_path / "third_party/lib")
    monkeypatch.chdir(tmp_path)
    text = " ".join(command("audit", str(project / "lib.so"), "--source", ".").out.split())
    assert "source: third_party/lib/library.cuh:8:17" in text
    assert "`cccl-fix migrate . third_party`" in text
