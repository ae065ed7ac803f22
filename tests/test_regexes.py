"""Regular expressions mean the same on every Python that is admitted."""

import ast
import re
from pathlib import Path

import cccl_fix

PACKAGE = Path(cccl_fix.__file__).parent
# Before 3.11.5, such a group goes on from wherever its last, failed round had got to.
UNGUARDED_GROUP = re.compile(r"(?<!\\)(?<!\|\(\?!\))\)(?:[*+?]|\{[\d,]+\})\+")
# A round of these fails only at its first character, or else tests single characters.
HARMLESS = {
    r"""(?:[^\s"'\\]++|\\.|"(?:[^"\\]|\\.)*+"|'[^']*'|\S)++""",
    r'(?:\\.|"[^"]*"|[^,])++',
}


def literals():
    for path in {*PACKAGE.rglob("*.py"), *PACKAGE.glob("codemods/*.py")}:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
                text = node.value if isinstance(node.value, str) else node.value.decode("latin-1")
                yield f"{path.relative_to(PACKAGE)}:{node.lineno}", text


def test_a_group_that_is_repeated_possessively_ends_in_a_branch_that_never_matches():
    assert UNGUARDED_GROUP.search(r"(?:a+b)*+") and not UNGUARDED_GROUP.search(r"(?:a+b|(?!))*+")
    unguarded = (
        at for at, text in literals() if UNGUARDED_GROUP.search(text) and text not in HARMLESS
    )
    assert sorted(unguarded) == [], "end each with |(?!)"
