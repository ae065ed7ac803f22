"""How a fix is spelled, and where a generated header goes."""

import pytest

from tests import projects

HIDDEN = '__attribute__((visibility("hidden")))'
FUNCTION = "inline void tune(const void* k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"
KERNEL = "template <class T> __global__ void k(T) {}\n"
SILENCE = '#pragma nv_diag_suppress 1407\n#pragma GCC diagnostic ignored "-Wattributes"\n'


def fixed(root, files, *paths, **options):
    (root / ".git").mkdir(exist_ok=True)
    projects.apply(projects.write(root, files), *paths, **options)
    return {name: data.decode() for name, data in projects.snapshot(root).items()}


def test_the_macro_that_neighbours_use_is_chosen(tmp_path):
    files = {
        "lib/config.h": f"#define A_LOCAL {HIDDEN}\n#define B_LOCAL {HIDDEN}\n#define C_LOCAL {HIDDEN}\n",
        "lib/near.h": '#include "config.h"\nB_LOCAL void f();\n',
        "lib/a.h": '#include "config.h"\n' + FUNCTION,
    }
    after = fixed(tmp_path, files)
    assert after == files | {"lib/a.h": '#include "config.h"\nB_LOCAL ' + FUNCTION}


@pytest.mark.parametrize(
    "files",
    [
        {"config.h": f"#define LOCAL {HIDDEN}\n", "a.h": FUNCTION},
        {
            "config.h": f"#define LOCAL {HIDDEN}\n",
            "a.h": '#ifdef X\n#include "config.h"\n#endif\n' + FUNCTION,
        },
        {"a.h": f"#ifdef __GNUC__\n#define LOCAL {HIDDEN}\n#endif\n" + FUNCTION},
        {"a.h": FUNCTION + f"#define LOCAL {HIDDEN}\n"},
        {"a.h": f"#define LOCAL {HIDDEN} __device__\n" + FUNCTION},
        {
            "third_party/dep.h": f"#define LOCAL {HIDDEN}\n",
            "a.h": '#include "third_party/dep.h"\n' + FUNCTION,
        },
    ],
    ids=[
        "not included",
        "not always included",
        "not always defined",
        "too late",
        "does more",
        "a dependency's",
    ],
)
def test_a_macro_that_may_not_do_is_not_used(files, tmp_path):
    assert "CCCL_FIX_LINKAGE_HIDDEN inline void tune" in fixed(tmp_path, files)["a.h"]


@pytest.mark.parametrize(
    ("macro", "line"),
    [
        (f"__global__ {HIDDEN}", "template <class T> ENTRY void k"),
        (f"{HIDDEN} __global__ void", "template <class T> ENTRY k"),
    ],
)
def test_a_kernel_macro_is_used_bare_where_the_warnings_are_off(macro, line, tmp_path):
    after = fixed(tmp_path, {"a.cuh": f"{SILENCE}#define ENTRY {macro}\n{KERNEL}"})
    assert list(after) == ["a.cuh"]
    assert f"\n{line}(T)" in after["a.cuh"]


def test_warnings_that_were_turned_on_again_are_silenced_locally(tmp_path):
    header = f"#pragma nv_diagnostic push\n{SILENCE}#pragma nv_diagnostic pop\n#define LOCAL {HIDDEN}\n{KERNEL}"
    assert (
        "_PUSH\ntemplate <class T> __global__ LOCAL void k(T) {}\nCCCL"
        in fixed(tmp_path, {"a.cuh": header})["a.cuh"]
    )


def test_force_inline_replaces_inline_and_covers_hidden_functions(tmp_path):
    macros = f"#define LOCAL {HIDDEN}\n#define FORCE inline __attribute__((always_inline))\n"
    after = fixed(tmp_path, {"a.h": macros + "LOCAL " + FUNCTION}, force_inline=True)
    assert after == {"a.h": macros + "LOCAL " + FUNCTION.replace("inline", "FORCE")}


@pytest.mark.parametrize(
    ("name", "header", "include"),
    [
        ("include/mylib/detail/a.h", "include/mylib/mylib_linkage.h", '"../mylib_linkage.h"'),
        ("include/a.h", "include/cccl_fix_linkage.h", '"cccl_fix_linkage.h"'),
        ("src/gpu/a.h", "src/cccl_fix_linkage.h", '"../cccl_fix_linkage.h"'),
    ],
)
def test_the_header_goes_beside_the_librarys_own(name, header, include, tmp_path):
    after = fixed(tmp_path, {name: "#pragma once\n" + FUNCTION})
    assert set(after) == {name, header}
    assert after[name].startswith(f"#pragma once\n\n#include {include}\n")


def test_it_is_included_as_the_neighbours_are(tmp_path):
    files = {
        "include/lib/b.h": "",
        "include/lib/x/c.h": "int c;",
        "include/lib/x/a.h": "#include <lib/x/c.h>\n" + FUNCTION,
    }
    assert fixed(tmp_path, files)["include/lib/x/a.h"].startswith(
        "#include <lib/x/c.h>\n#include <lib/lib_linkage.h>\n"
    )


def test_its_bytes_depend_on_neither_the_paths_nor_the_checkouts_name(tmp_path):
    files = {"include/lib/a.h": FUNCTION, "include/lib/x/b.cuh": KERNEL}
    (tmp_path / "one").mkdir()
    (tmp_path / "two").mkdir()
    whole = fixed(tmp_path / "one", files)
    fixed(tmp_path / "two", files, "include/lib/x/b.cuh")
    assert fixed(tmp_path / "two", {}, "include/lib/a.h") == whole


def test_configuration_names_a_macro_or_an_existing_header(tmp_path):
    files = {
        "cccl-fix.toml": 'support-header = "lib/config.h"\nsupport-prefix = "MY"',
        "lib/config.h": "#pragma once\n",
        "lib/a.h": FUNCTION,
    }
    after = fixed(tmp_path, files)
    assert set(after) == set(files)
    assert "define MY_LINKAGE_HIDDEN" in after["lib/config.h"]
    assert after["lib/a.h"] == '#include "config.h"\n\nMY_LINKAGE_HIDDEN ' + FUNCTION
    files = {
        "cccl-fix.toml": "macros.hidden = 'B'",
        "lib/b.h": f"#define A {HIDDEN}\n#define B {HIDDEN}\nA int f();\n"
        + FUNCTION.replace("tune", "other"),
    }
    assert "\nB inline void other" in fixed(tmp_path, files)["lib/b.h"]
