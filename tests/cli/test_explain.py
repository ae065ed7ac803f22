"""`explain` leads from what a user sees to the rules, and to the command to run."""

import io
import re

import pytest

from tests import projects, toolchain

NOT_LAUNCHED = {"dropped-kernel-instantiation", "exposed-kernel", "exposed-kernel-pointer"}


def selected(output):
    return set(re.search(r"--select (\S+)", output)[1].split(","))


@pytest.mark.parametrize(
    ("asked", "rules"),
    [
        ("cudaErrorInvalidDeviceFunction", NOT_LAUNCHED),
        ("98", NOT_LAUNCHED),
        ("RuntimeError: CUDA error: invalid device function", NOT_LAUNCHED),
        ("CUDA error 13", {"exposed-device-symbol"}),
        ("20280", {"kernel-without-body"}),
        ("multiple definition", {"definition-in-header", "exposed-kernel"}),
        ("undefined symbol: __nvJitLinkAddData_12_4", {"versioned-inline-wrapper"}),
    ],
)
def test_explain_takes_a_name_a_number_or_a_text(asked, rules, command):
    done = command("explain", *asked.split())
    assert (done.status, selected(done.out)) == (0, rules)


def test_a_real_build_log_leads_to_a_command_that_finds_the_fault(tmp_path, command, monkeypatch):
    use = '#include "a.cuh"\nstatic __global__ void k(int* i) { *i = table[*i]; }\n'
    projects.write(tmp_path, {"a.cuh": "constexpr int table[] = {1, 2};\n", "a.cu": use})
    log = toolchain.attempt(toolchain.compilers()[0], "-ccbin", "g++", "-c", "a.cu", cwd=tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xff\n" + log.printed.encode())))
    words = re.search(r"(?m)^ +cccl-fix (--select .*)", command("explain", "-").out)[1].split()
    assert "host-only-constant" in command(*words, str(tmp_path)).out


@pytest.mark.parametrize("asked", ["out of memory", "130", "CUDA error 1300"])
def test_an_error_of_another_kind_is_said_to_be_none_of_ours(asked, command):
    done = command("explain", asked)
    assert done.status == 1
    assert "No rule" in done.out
