"""Which lines and rules a `cccl-fix:` comment covers."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cccl_fix.preprocess.suppressions import read_suppressions

COMMENT_OR_STRING = re.compile(rb'(//[^\n]*|/\*.*?\*/)|"[^"\n]*"', re.DOTALL)


def read(data):
    comments = [match.span() for match in COMMENT_OR_STRING.finditer(data) if match[1]]
    return read_suppressions(data, comments)


def covered(data):
    found = read(data)
    assert [s.problem for s in found if s.problem] == []
    return [(list(range(s.first_line, s.last_line + 1)), s.rules) for s in found]


CASES = [
    (b"a;\nb; // cccl-fix: ignore[x] why\nc;\n", [([2], ("x",))]),
    (b"// cccl-fix: ignore[x, y,z]\nb;\nc;\n", [([2], ("x", "y", "z"))]),
    (b"\t// cccl-fix: ignore[x]\n\n// more\n/* and\nmore */\nb;", [([6], ("x",))]),
    (b"/* cccl-fix: ignore[x] */ a;\nb;\n", [([1], ("x",))]),
    (b"/* a */ /* cccl-fix: ignore[x] */ // b\nc;\n", [([2], ("x",))]),
    (b"/*\n * cccl-fix: ignore[x] a long\n * reason\n */\na;\n", [([5], ("x",))]),
    (b"#define M \\\n  /* cccl-fix: ignore[x] */ \\\n  a\n", [([3], ("x",))]),
    (b"a; ///< cccl-fix: ignore [x] caf\xe9 [y]\n", [([1], ("x",))]),
    (b"//cccl-fix:ignore[x]\n// cccl-fix: ignore[y]\na;\n", [([3], ("x",)), ([3], ("y",))]),
    (b"a; // cccl-fix: ignore\n", [([1], ())]),
    (b"a;\n// cccl-fix: ignore[x]\n", [([], ("x",))]),
    (b"a;\n// cccl-fix: off why\nb;\n// cccl-fix: on\nc;\n", [([2, 3, 4], ())]),
    (b"a;\n/* cccl-fix: off[x] */\nb;", [([2, 3], ("x",))]),
    (
        b"// cccl-fix: off[x, y]\n// cccl-fix: on[x]\na;\n// cccl-fix: on\nb;\n",
        [([1, 2], ("x",)), ([1, 2, 3, 4], ("y",))],
    ),
    (
        b"// cccl-fix: off\n// cccl-fix: off[x]\n// cccl-fix: on[x]\na;",
        [([1, 2, 3, 4], ()), ([2, 3], ("x",))],
    ),
    (b'f("// cccl-fix: off");\n', []),
    (b"// Write `// cccl-fix: off` to silence it.\n// cccl-fix wrote this.\na;\n", []),
]


@pytest.mark.parametrize(("data", "expected"), CASES)
def test_lines_and_rules_covered(data, expected):
    assert covered(data) == expected
    assert covered(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) == expected


def test_the_span_is_the_comment():
    data = b"a; /* cccl-fix: ignore[x] */ b;"
    [suppression] = read(data)
    assert data[suppression.start : suppression.end] == b"/* cccl-fix: ignore[x] */"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "expected `ignore[RULE]`, `off` or `on`"),
        ("ignored[x]", "expected `ignore[RULE]`, `off` or `on`"),
        ("offline", "expected `ignore[RULE]`, `off` or `on`"),
        ("ignore[x", "not closed"),
        ("off[ , ]", "names no rule"),
        ("ignore exposed-kernel", "square brackets"),
        ("off(exposed-kernel)", "square brackets"),
        ("on", "no `off` before it"),
    ],
)
def test_a_malformed_comment_says_why_and_covers_nothing(text, problem):
    [suppression] = read(f"a; // cccl-fix: {text}\nb;\n".encode())
    assert problem in suppression.problem
    assert suppression.last_line < suppression.first_line


def test_on_for_a_rule_that_was_not_named_is_malformed():
    off, on = read(b"// cccl-fix: off[x]\n// cccl-fix: on[y]\na;")
    assert (off.last_line, off.problem) == (3, "")
    assert "`off[y]`" in on.problem


PIECES = [b"// cccl-fix: ", b"/* cccl-fix: ", b"*/", b"ignore", b"off", b"on", b"[x]", b"[x,y]"]
PIECES += [b"[", b"]", b"\n", b"\n", b"\r\n", b" ", b"a;", b"\\", b"\xff", b"\0"]


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join))
def test_any_text_gives_sound_results_that_move_with_the_code(data):
    found = read(data)
    for suppression in found:
        assert b"cccl-fix:" in data[suppression.start : suppression.end]
        assert suppression.first_line > data.count(b"\n", 0, suppression.start)
        assert suppression.last_line <= data.count(b"\n") + 1
        assert not suppression.problem or suppression.last_line < suppression.first_line
    moved = [(s.first_line - 1, s.last_line - 1, s.rules, s.problem) for s in read(b"x;\n" + data)]
    assert moved == [(s.first_line, s.last_line, s.rules, s.problem) for s in found]
