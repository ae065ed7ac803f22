"""A file as people really save it gives the findings of a clean one, and keeps its form."""

import os
import re
from codecs import BOM_UTF8

import pytest

from tests import projects, toolchain

CASES = sorted(case.name for case in projects.CASES.iterdir())
SPLIT_WORDS = rb"\b(__glo|__dev|stat|cudaFunc|hide_|templ|cons|def|inl|SHAPES_)(?=\w)"


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def in_comments(text):
    return lambda data: data.replace(b"// ", b"// " + text).replace(b"{\n", b"{ /* %s */\n" % text)


def split_words(data):
    lines = data.splitlines(keepends=True)
    return b"".join(x if b"#include" in x else re.sub(SPLIT_WORDS, rb"\1\\\n", x) for x in lines)


def continued_lines(data):
    return re.sub(rb"(?m)^(#\s*\w+ |template <)", rb"\1\\\n", data)


def continued_comments(data):
    return data.replace(b"\n\n", b"\n// not code: \\\n__global__ void commented() {}\n")


KEEP_LINES = {
    "CRLF": crlf,
    "BOM": lambda data: BOM_UTF8 + data,
    "Latin-1": in_comments("café ÿ\x85 ".encode("latin-1")),
    "UTF-8": in_comments("ядро 核 \u2028".encode()),
    "no final newline": bytes.rstrip,
    "tabs": lambda data: re.sub(rb"(?<!expect:) +(?!unsafe|no-fix)", b"\t", data),
    "form feeds": lambda data: data.replace(b"\n\n", b"\n\f\n"),
}
ADD_LINES = {
    "split words": split_words,
    "split words, CRLF": lambda data: crlf(split_words(data)),
    "continued lines": continued_lines,
    "continued comments": continued_comments,
    "continued comments, CRLF": lambda data: crlf(continued_comments(data)),
}


def saved(case, root, form):
    files = projects.snapshot(projects.CASES / case)
    return projects.write(root, {name: form(data) for name, data in files.items()})


def verdicts(report):
    return [(f.rule, f.symbol, f.fix and f.fix.applicability) for f in report.findings]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    roots = {case: projects.copy_case(case, tmp_path_factory.mktemp(case)) for case in CASES}
    return {case: projects.check(root, rehearse=False) for case, root in roots.items()}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("form", KEEP_LINES | ADD_LINES)
def test_the_findings_are_the_same(form, case, clean, tmp_path):
    report = projects.check(saved(case, tmp_path, (KEEP_LINES | ADD_LINES)[form]), rehearse=False)
    assert verdicts(report) == verdicts(clean[case])
    assert report.unanalyzed == ()
    if form in KEEP_LINES:
        assert [f.line for f in report.findings] == [f.line for f in clean[case].findings]


@pytest.mark.parametrize("case", ["kernels", "pointers"])
def test_a_rehearsal_reads_split_words(case, clean, tmp_path):
    report = projects.check(saved(case, tmp_path, ADD_LINES["split words, CRLF"]))
    assert verdicts(report) == verdicts(clean[case])


def from_windows(data):
    return BOM_UTF8 + crlf(KEEP_LINES["Latin-1"](KEEP_LINES["tabs"](data))).rstrip()


@pytest.mark.parametrize("case", CASES)
def test_a_fixed_file_keeps_its_form(case, tmp_path):
    outcome = projects.apply(saved(case, tmp_path, from_windows), unsafe=True)
    assert outcome.changes
    for change in outcome.changes:
        assert change.new.count(b"\n") == change.new.count(b"\r\n") == change.new.count(b"\r")
        if change.old:
            assert change.new.startswith(BOM_UTF8)
            assert change.new.count(BOM_UTF8) == 1
            assert change.new.count(b"\xe9") == change.old.count(b"\xe9")


SMALL = b"""\
#pragma once
template <class T>
__global__ void hide_fill(T* p) { *p = T{}; } // A kernel.

static __device__ const int table[2] = {1, 2};

template <class K>
inline void hide_launch(K k, int* p) { k<<<1, 1>>>(p); } // The last line.
"""


def test_fixed_files_of_every_form_compile(tmp_path):
    forms = [*KEEP_LINES.values(), *ADD_LINES.values(), from_windows]
    source = ""
    for n, form in enumerate(forms):
        text = re.sub(rb"hide_\w+|table", rb"\g<0>%d" % n, SMALL)
        projects.write(tmp_path, {f"lib/form{n}.cuh": form(text)})
        source += f'#include "lib/form{n}.cuh"\n'
        source += f"void use{n}(int* p) {{ hide_launch{n}(hide_fill{n}<int>, p); }}\n"
    outcome = projects.apply(projects.write(tmp_path, {"use.cu": source}))
    assert len(outcome.fixed) == 3 * len(forms)
    nvcc = toolchain.compilers()[0]
    toolchain.cuda(nvcc, "-shared", "use.cu", "-o", "use.so", cwd=tmp_path, strict=False)
    exported = toolchain.exports(tmp_path / "use.so")
    assert "use0(int*)" in exported
    assert not [name for name in exported if "hide_" in name]


@pytest.mark.parametrize(
    "name",
    [
        "lib/KERNELS.CUH",
        "lib/a.H",
        "my lib/a b.cuh",
        "ядра/核.cuh",
        os.fsdecode(b"caf\xe9/\xff.cuh"),
    ],
    ids=ascii,
)
def test_a_file_s_name_changes_nothing(name, tmp_path):
    root = tmp_path / "my projects (α)"  # noqa: RUF001
    projects.write(root, {name: SMALL})
    outcome = projects.apply(root)
    assert [finding.symbol for finding in outcome.fixed] == ["hide_fill", "table", "hide_launch"]
    assert outcome.remaining.is_clean
    blanks = ["-D__global__=", "-D__device__="]
    toolchain.run("g++", "-E", "-x", "c++", *blanks, root / name)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named_and_left_alone(encoding, tmp_path):
    projects.write(tmp_path, {"wide.cuh": SMALL.decode().encode(encoding)})
    outcome = projects.apply(tmp_path)
    assert outcome.changes == ()
    [entry] = outcome.remaining.unanalyzed
    assert "UTF-16" in entry.reason


def test_lines_that_end_in_cr_alone_are_named(tmp_path):
    projects.write(tmp_path, {"old.cuh": SMALL.replace(b"\n", b"\r")})
    [entry] = projects.check(tmp_path).unanalyzed
    assert "CR alone" in entry.reason
