"""Where the include of a library's home goes."""

import pytest

from tests import toolchain
from tests.rewrite.test_spelling import FUNCTION, HIDDEN, LIBRARY, assert_private, fixed
from tests.rewrite.test_style import PLAIN_USE

CONFIG = f"#pragma once\n#define LIB_LOCAL {HIDDEN}\n"
NEW = "#include <lib/config.h>\n"
STANDARD = "#include <cstddef>\n#include <vector>\n"
FIRST, LAST = "#include <lib/b.h>\n", "#include <lib/z.h>\n"
SWITCH = "#define _USE_MATH_DEFINES\n"


def includes_after_fix(root, includes, neighbour, config=CONFIG):
    files = {
        "include/lib/config.h": config,
        "include/lib/b.h": "#pragma once\n",
        "include/lib/z.h": "#pragma once\n",
        "include/lib/other.h": neighbour + "LIB_LOCAL " + FUNCTION,
        "include/lib/a.cuh": f"{includes}\n{LIBRARY}",
        "use.cu": PLAIN_USE,
    }
    lines = fixed(root, files)["include/lib/a.cuh"].splitlines(keepends=True)
    end = max(number for number, line in enumerate(lines, 1) if line.startswith("#include"))
    return "".join(lines[:end])


@pytest.mark.parametrize(
    ("before", "neighbour", "after"),
    [
        (f"{FIRST}{LAST}\n{STANDARD}", NEW, f"{FIRST}{NEW}{LAST}\n{STANDARD}"),
        (f"{LAST}{FIRST}\n{STANDARD}", NEW, f"{LAST}{FIRST}{NEW}\n{STANDARD}"),
        (f'{LAST}\n#include "b.h"\n', NEW, f'{NEW}{LAST}\n#include "b.h"\n'),
        (STANDARD, STANDARD + NEW, f"{STANDARD}\n{NEW}"),
        (STANDARD, NEW + STANDARD, f"{NEW}\n{STANDARD}"),
        (f"{LAST}{SWITCH}{STANDARD}", NEW, f"{LAST}{SWITCH}{NEW}\n{STANDARD}"),
    ],
    ids=[
        "sorted",
        "unsorted",
        "not with quotes",
        "last as others",
        "first as others",
        "below a switch",
    ],
)
def test_it_stands_with_its_kind(before, neighbour, after, tmp_path):
    assert includes_after_fix(tmp_path, before, neighbour) == after
    for nvcc in toolchain.compilers():
        assert_private(tmp_path, nvcc)


@pytest.mark.parametrize(
    "more",
    [
        "#if CUDART_VERSION >= 12000\n#define LIB_MODERN\n#endif\n",
        "#ifdef __GLIBCXX__\n#define LIB_GNU\n#endif\n",
        "#include <cstddef>\n",
    ],
)
def test_a_home_that_other_includes_may_affect_stays_below_them(more, tmp_path):
    assert includes_after_fix(tmp_path, LAST, NEW, CONFIG + more) == LAST + NEW
