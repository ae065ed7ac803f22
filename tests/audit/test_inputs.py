"""`cccl-fix audit` on folders and wheels."""

import io
import json
import os
import re
import shutil

import pytest
from elftools.elf.elffile import ELFFile
from msgspec.structs import replace

from cccl_fix.audit import audit, inputs
from cccl_fix.audit.remedies import HIDE
from cccl_fix.audit.results import Instance
from cccl_fix.audit.verdict import owners
from tests.audit.projects import install, link, wheel
from tests.projects import snapshot, write


def words(text):
    return " ".join(text.split())


@pytest.fixture
def environment(module, faults_object, tmp_path):
    site = tmp_path / ".venv/lib/python3.11/site-packages"
    plain = link(tmp_path / "plain.so", is_module=True)
    install(site, "Fast_Gemm-1.2", {"gemm/_C.so": module, "gemm/plain.so": plain})
    install(site, "attention-0.3", {"attention/ops.abi3.so": module})
    write(site, {f"text{n}.so": "INPUT(-lc)\n" for n in range(8)} | {"gemm/__init__.py": ""})
    shutil.copy(faults_object, site / "object.so")
    (tmp_path / ".venv/lib64").symlink_to("lib")
    (site / "up").symlink_to("..")
    (site / "gone.so").symlink_to("nowhere")
    os.mkfifo(site / "pipe.so")
    return tmp_path / ".venv"


def test_a_collision_in_an_environment_is_named_by_package(environment, command):
    done = command("audit", str(environment))
    assert (done.status, done.err) == (1, "")
    text = words(done.out)
    assert done.out.split("\n\n")[1].startswith("collision: configured [exposed-launch-cache]")
    assert "attention 0.3 (ops.abi3.so) and fast-gemm 1.2 (_C.so) share one copy" in text
    assert "Passed over 1 ELF file" in text
    assert "lib64" not in text
    for remedy in (HIDE, "cccl-fix --apply DIR", "separate processes"):
        assert remedy in text

    report = json.loads(command("audit", str(environment), "--format=json").out)
    assert report["findings"][0]["packages"] == ["attention 0.3", "fast-gemm 1.2"]
    assert [binary["is_module"] for binary in report["binaries"]] == [True, True]


def test_the_report_starts_with_a_verdict_whose_counts_add_up(environment, command):
    verdict = words(command("audit", str(environment)).out.split("\n\n")[0])
    assert verdict.startswith("Audited 2 files of 2 packages: 4 findings. 0 broken now 1 colliding")
    assert "between attention 0.3, fast-gemm 1.2. 3 only exported (warning)" in verdict
    report = json.loads(command("audit", str(environment), "--format=json").out)
    assert report["verdict"] == {"broken": 0, "collision": 1, "pinned": 0, "exported": 3}
    assert [finding["severity"] for finding in report["findings"]] == ["error", *["warning"] * 3]


def test_the_verdict_leaves_out_a_package_with_only_other_instances(environment):
    result = audit([environment])
    collision, first = result.faults[0], result.binaries[0]
    bystander = replace(first, path="other.so", package="other 1")
    instances = (*collision.instances, Instance("_Z5other", "other", (bystander.path,)))
    binaries = {binary.path: binary for binary in (*result.binaries, bystander)}
    named = owners([replace(collision, instances=instances)], binaries)
    assert named == ["attention 0.3", "fast-gemm 1.2"]


def test_what_is_only_exported_passes_with_fail_on_error(environment, module, command):
    assert command("audit", str(environment), "--fail-on=error").status == 1
    assert command("audit", str(module)).status == 1
    assert command("audit", str(module), "--fail-on=error").status == 0


def test_an_ignored_rule_is_left_out(environment, command):
    done = command("audit", str(environment), "--fail-on=error", "--ignore=exposed-launch-cache")
    assert done.status == 0
    assert ": 3 findings." in done.out
    assert "'missing-import'?" in command("audit", str(environment), "--ignore=missing-imports").err


def test_many_findings_that_do_not_collide_are_only_counted(environment, command, monkeypatch):
    monkeypatch.setattr("cccl_fix.audit.text._MOST_LISTED", 2)
    brief = command("audit", str(environment)).out
    assert (brief.count("collision: "), brief.count("exported: ")) == (1, 0)
    assert re.findall(r"(?m)^  \d+ in .*", brief) == ["  3 in attention 0.3 and fast-gemm 1.2"]
    assert command("audit", "--all", str(environment)).out.count("exported: ") == 3


def test_progress_counts_the_files(environment):
    stages = []
    audit([environment], progress=stages.append)
    assert stages[1] == "Reading 1 of 12: ops.abi3.so"
    assert stages[-1].startswith("Reading 12 of 12")


@pytest.mark.parametrize("most_in_memory", [1, 1 << 30])
def test_wheels_are_read_in_place(most_in_memory, module, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_BYTES_IN_MEMORY", most_in_memory)
    members = {"m.so": module, "text.so": module.with_suffix(".cpp")}
    wheels = [wheel(tmp_path, f"{name}-1.0", members) for name in ("one", "two")]
    before = snapshot(tmp_path)
    result = audit(wheels)
    assert [binary.package for binary in result.binaries] == ["one 1.0", "two 1.0"]
    assert result.faults[0].instances[0].overridden == ((f"{wheels[1]}/m.so", f"{wheels[0]}/m.so"),)
    assert audit([tmp_path]) == result
    assert snapshot(tmp_path) == before


def test_a_folder_with_no_cuda_says_so(tmp_path, command):
    done = command("audit", str(tmp_path))
    assert done.status == 0
    assert "Nothing that was read is a CUDA library" in done.out


def test_bad_files_are_named_and_the_rest_is_audited(module, tmp_path, command):
    whole = wheel(tmp_path, "good-1", {"m.so": module}).read_bytes()
    garbled = whole[:200] + bytes(200) + whole[400:]
    files = {
        "cut-1.whl": whole[:500],
        "garbled-1.whl": garbled,
        "cut.so": module.read_bytes()[:900],
    }
    write(tmp_path, files)
    (tmp_path / "loop.so").symlink_to("loop.so")
    causes = {
        "cut-1.whl": "cut-1.whl: truncated or damaged wheel",
        "garbled-1.whl": "garbled-1.whl/m.so: truncated or damaged wheel",
        "cut.so": "cut.so: truncated or damaged ELF file",
        "loop.so": "loop.so: Too many levels of symbolic links",
    }
    done = command("audit", str(tmp_path))
    assert done.status == 2
    assert "4 findings, and 4 files could not be read" in done.out
    for name, cause in causes.items():
        assert cause in done.err
        alone = command("audit", str(tmp_path / name))
        assert alone.status == 2
        assert cause in alone.err


def test_a_table_with_no_names_is_damage(module, tmp_path):
    data = bytearray(module.read_bytes())
    elf = ELFFile(io.BytesIO(data))
    header = elf["e_shoff"] + elf.get_section_index(".dynamic") * elf["e_shentsize"]
    data[header + 40 : header + 44] = bytes(4)  # sh_link
    result = audit([write(tmp_path, {"bad.so": bytes(data), "good.so": module.read_bytes()})])
    assert result.faults
    assert ["bad.so: truncated or damaged" in error for error in result.errors] == [True]


def test_names_stay_text(module, tmp_path, command):
    for package in ("one\x1b[2J-1", "two-1"):
        wheel(tmp_path, package, {"\x1b]0;x\x07\n.so": module})
    out = command("audit", str(tmp_path)).out
    assert "\\x1b" in out
    assert out.replace("\n", "").isprintable()
