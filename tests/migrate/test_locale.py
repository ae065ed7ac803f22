"""Names outside ASCII, where the locale has no such characters."""

import os
import subprocess
import sys

import pytest

from tests.repository import subjects

HEADER = '#pragma once\n#include "größe.h"\ntemplate <class T> __global__ void füllen(T) {}\n'


@pytest.mark.parametrize("utf8_mode", [{}, {"PYTHONUTF8": "0"}], ids=["default", "no UTF-8 mode"])
def test_a_name_outside_ascii_is_no_crash(utf8_mode, repo):
    repo.commit({"核/ä.cuh": HEADER, "核/größe.h": "#pragma once\n"})

    def output(status, *arguments):
        environment = os.environ | {"LC_ALL": "C"} | utf8_mode
        command = [sys.executable, "-m", "cccl_fix", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done.stdout

    assert "file=核/ä.cuh," in output(1, "--format", "github")
    assert "`füllen` in `核/ä.cuh`" in output(0, "migrate", "--branch", "ü", "--verify", "echo ü")
    assert len(subjects(repo.root, "ü")) == 1
