"""How a fix is spelled, and where a missing macro is defined."""

from pathlib import Path

import pytest

from tests import projects, toolchain

HIDDEN = '__attribute__((visibility("hidden")))'
FUNCTION = "inline void tune(const void* k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n"
KERNEL = "template <class T> __global__ void k(T) {}\n"
SILENCE = '#pragma nv_diag_suppress 1407\n#pragma GCC diagnostic ignored "-Wattributes"\n'
FOR_WINDOWS = {"build.bat": ""}
"""Without such a sign, the attribute is written as it is."""


def asking_for(prefix):
    return {"cccl-fix.toml": f"support-prefix = '{prefix}'"}


# An instance with an internal type, beside a plain kernel, draws every warning that there is.
USE = """
    #include <lib/a.cuh>
    namespace { struct Local {}; }
    __global__ void plain();
    void use() { hide_k<<<1, 1>>>(Local{}); hide_k<<<1, 1>>>(1); hide_go(hide_k<Local>, Local{}); }
    void more() { hide_go(hide_k<int>, 1); }
    """
LIBRARY = """\
template <class T> __global__ void hide_k(T) {}
template <class K, class T> void hide_go(K k, T t) { k<<<1, 1>>>(t); }
"""


def fixed(root, files, *paths, **options):
    (root / ".git").mkdir(exist_ok=True)
    projects.apply(projects.write(root, files), *paths, **options)
    return {name: data.decode() for name, data in projects.snapshot(root).items()}


def assert_private(root, nvcc, *flags):
    """Builds use.cu with warnings as errors, and checks that no `hide_` name is exported."""
    toolchain.cuda(nvcc, "-Iinclude", "-shared", "use.cu", "-o", "lib.so", *flags, cwd=root)
    assert not [name for name in toolchain.exports(root / "lib.so") if "hide_" in name]
    (root / "lib.so").unlink()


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
    assert f"{HIDDEN} inline void tune" in fixed(tmp_path, files)["a.h"]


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


def test_warnings_that_were_turned_on_again_are_turned_off_once(tmp_path):
    config = f"#pragma nv_diagnostic push\n{SILENCE}#pragma nv_diagnostic pop\n"
    kernels = KERNEL + KERNEL.replace(" k(", " other(")
    files = {
        "b.h": f"{config}#define ENTRY __global__ {HIDDEN}\n",
        "a.cuh": f'#include "b.h"\n{kernels}',
    }
    assert fixed(tmp_path, files)["a.cuh"] == (
        '#include "b.h"\n#if defined(__NVCC_DIAG_PRAGMA_SUPPORT__)\n'
        "#pragma nv_diag_suppress 1407 // a hidden template may have static instances\n"
        f"#endif\n\n{kernels.replace('__global__', 'ENTRY')}"
    )


def test_a_pragma_that_several_files_need_goes_beside_the_macro(tmp_path):
    user = '#include "c.h"\ntemplate <class K, class T> void %s(K k, T t) { k<<<1, 1>>>(t); }\n'
    files = {"c.h": f"#define LOCAL {HIDDEN}\n", "a.cuh": user % "a", "b.cuh": user % "b"}
    after = fixed(tmp_path, files)
    assert after.pop("c.h").count("nv_diag_suppress 1407") == 1
    assert after == {name: files[name].replace("void", "LOCAL void") for name in after}


def test_the_projects_own_way_to_turn_a_warning_off_is_used(tmp_path):
    config = f'#define LOCAL {HIDDEN}\n#define QUIET _Pragma("nv_diag_suppress 1407")\n'
    function = "template <class K, class T> void go(K k, T t) { k<<<1, 1>>>(t); }\n"
    after = fixed(tmp_path, {"b.h": config, "a.cuh": f'#include "b.h"\n{function}'})
    assert after["a.cuh"] == f'#include "b.h"\nQUIET\n\n{function.replace("void", "LOCAL void")}'


def test_force_inline_replaces_inline_and_covers_hidden_functions(tmp_path):
    macros = f"#define LOCAL {HIDDEN}\n#define FORCE inline __attribute__((always_inline))\n"
    after = fixed(tmp_path, {"a.h": macros + "LOCAL " + FUNCTION}, force_inline=True)
    assert after == {"a.h": macros + "LOCAL " + FUNCTION.replace("inline", "FORCE")}


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("config", "settings", "word"),
    [
        ("#define LIB_HD __host__ __device__", "", "LIB_HIDDEN_BEGIN\ntemplate"),
        (f"#define LIB_LOCAL {HIDDEN}", "", "LIB_LOCAL void hide_go"),
        (f"#define LIB_ENTRY __global__ {HIDDEN}", "", "LIB_HIDDEN_BEGIN\ntemplate"),
        (f"{SILENCE}#define LIB_ENTRY __global__ {HIDDEN}", "", "LIB_ENTRY void hide_k"),
        ("#define LIB_ENTRY static __global__ void", "", "LIB_ENTRY hide_k"),
        ("", "macros.kernel = 'FORK_KERNEL'", "FORK_KERNEL void hide_k"),
    ],
)
def test_each_spelling_hides_without_a_warning(config, settings, word, nvcc, tmp_path):
    files = {
        "cccl-fix.toml": settings,
        "include/lib/config.h": f"#pragma once\n{config}\n",
        "include/lib/a.cuh": f"#pragma once\n#include <lib/config.h>\n{LIBRARY}",
        "use.cu": USE.replace("plain();", "plain() {} // cccl-fix: ignore"),
    }
    after = fixed(tmp_path, files)
    assert set(after) == set(files)
    assert word in after["include/lib/a.cuh"]
    assert "define " not in after["include/lib/a.cuh"]
    assert_private(tmp_path, nvcc)


def test_a_missing_macro_goes_beside_its_kin_with_their_prefix(tmp_path):
    kin = (
        "#ifdef __CUDACC__\n# define ACME_HD __host__ __device__\n#else\n# define ACME_HD\n#endif\n"
    )
    files = {
        "src/cuda/words.h": f"#ifndef WORDS_H\n#define WORDS_H\n{kin}\n/* More. */\n#endif\n",
        "src/cuda/a.h": '#include "words.h"\n' + FUNCTION,
        "src/cuda/b.h": '#include "a.h"\n' + FUNCTION.replace("tune", "other"),
    }
    after = fixed(tmp_path, files)
    assert after["src/cuda/a.h"] == '#include "words.h"\nACME_HIDDEN ' + FUNCTION
    assert "\nACME_HIDDEN inline void other" in after["src/cuda/b.h"]
    assert f"{kin}\n/* Keeps a symbol" in after["src/cuda/words.h"]
    assert after["src/cuda/words.h"].count("# define ACME_HIDDEN\n") == 1


@pytest.mark.parametrize(
    ("config", "include", "paths"),
    [
        ("", '#ifdef X\n#include "config.h"\n#endif\n', ()),
        ("// Generated by the build.\n", '#include "config.h"\n', ()),
        ('#include "a.h"\n', '#include "config.h"\n', ()),
        ("", '#include "config.h"\n', ("a.h",)),
    ],
    ids=["not always included", "generated", "a cycle", "not named"],
)
def test_failing_that_the_file_provides_for_itself(config, include, paths, tmp_path):
    files = {"config.h": f"#pragma once\n{config}", "a.h": f"#pragma once\n{include}{FUNCTION}"}
    after = fixed(tmp_path, files | FOR_WINDOWS, *paths)
    assert after["config.h"] == files["config.h"]
    ways = ("#ifndef CCCL_FIX_HIDDEN\n", "#ifdef __ELF__\n#pragma GCC visibility push(hidden)\n")
    assert sum(map(after["a.h"].count, ways)) == 1


@pytest.mark.parametrize(
    ("name", "text", "is_home"),
    [
        ("tools/version.sh", 'out=src/config.h\necho "#define V 1" > $out', False),
        ("configure", "#!/bin/sh\ncp defaults src/config.h", False),
        ("tools/version.py", 'open("src/config.h", "w").write("")', False),
        ("Makefile", "src/config.h: VERSION\n\t./stamp $@", False),
        ("cmake/version.cmake", 'file(WRITE ${root}/src/config.h "")', False),
        ("Makefile", "HEADERS = src/config.h\na.o: src/config.h", True),
        ("CMakeLists.txt", "install(FILES src/config.h DESTINATION include)", True),
        ("tools/make.py", """open("a.cu", "w").write('#include "src/config.h"')""", True),
    ],
)
def test_a_header_that_a_script_rewrites_is_no_home(name, text, is_home, tmp_path):
    files = {"src/config.h": "#define V 1\n", "src/a.h": f'#include "config.h"\n{FUNCTION}'}
    after = fixed(tmp_path, {**files, name: text})
    assert ("HIDDEN" in after["src/config.h"]) == is_home


def test_files_that_include_one_another_define_it_once(tmp_path):
    files = {
        f"{name}.h": include + FUNCTION.replace("tune", name)
        for name, include in (("a", '#include "b.h"\n'), ("b", '#include "c.h"\n'), ("c", ""))
    }
    after = fixed(tmp_path, files | asking_for("CCCL_FIX"))
    assert [name for name in after if "#define" in after[name]] == ["c.h"]
    assert all("CCCL_FIX_HIDDEN inline" in after[name] for name in files)


def test_a_later_run_uses_the_same_name_and_defines_it_only_where_it_is_missing(tmp_path):
    files = {"include/my_lib/a.h": FUNCTION, **asking_for("MY_LIB"), **FOR_WINDOWS}
    first = fixed(tmp_path, files)["include/my_lib/a.h"]
    files = {
        "include/my_lib/b.h": '#include "a.h"\n' + FUNCTION.replace("tune", "b"),
        "include/my_lib/c.h": FUNCTION.replace("tune", "c"),
    }
    after = fixed(tmp_path, files)
    assert after["include/my_lib/b.h"].startswith('#include "a.h"\nMY_LIB_HIDDEN inline')
    assert after["include/my_lib/c.h"] == first.replace("tune", "c")


def test_a_name_that_would_clash_is_not_taken(tmp_path):
    files = {"include/acme/other.h": "#define ACME_HIDDEN 1\n", "include/acme/a.h": FUNCTION}
    after = fixed(tmp_path, files | asking_for("ACME"))
    assert "\nACME_DETAIL_HIDDEN inline" in after["include/acme/a.h"]


def test_a_file_gains_an_include_of_the_header_that_has_the_macro(tmp_path):
    config = f"#pragma once\n#define ACME_LOCAL {HIDDEN}\n"
    files = {"include/acme/config.h": config, "include/acme/a.h": FUNCTION}
    expected = f'#include "config.h"\n\nACME_LOCAL {FUNCTION}'
    assert fixed(tmp_path, files) == files | {"include/acme/a.h": expected}


@pytest.mark.parametrize(
    ("config", "header", "source"),
    [
        ("#ifndef SIZE\n#define SIZE 256\n#endif", "#ifndef SIZE\n#define SIZE 128\n#endif", ""),
        ("#define FAST 1", "#if FAST\n#endif", ""),
        ("#ifndef min\n#define min(a, b) a\n#endif", "", ""),
        ("#define NDEBUG", "", ""),
        ("#ifdef WIDE\n#define REAL double\n#endif", "", "#define WIDE\n#include <acme/config.h>"),
        ("#define WARP 32", "", "constexpr int WARP = 32;\n#include <acme/config.h>"),
        ("#include <unistd.h>", "", ""),
        ("#pragma pack(4)", "", ""),
        ("#ifdef __FAST_MATH__\n#error no\n#endif", "", ""),
        ("#define ACME_FAST 1", "#if ACME_FAST\n#endif", ""),
        ("typedef float real;", "", "typedef double real;"),
    ],
)
def test_no_include_is_added_that_could_change_other_code(config, header, source, tmp_path):
    files = {
        "include/acme/config.h": f"#pragma once\n#define ACME_LOCAL {HIDDEN}\n{config}\n",
        "include/acme/a.h": f"{header}\n{FUNCTION}",
        "src/a.cu": f"#include <acme/a.h>\n{source}\n",
    }
    after = fixed(tmp_path, files)["include/acme/a.h"]
    assert "hidden" in after
    assert "#include" not in after


def test_the_bytes_depend_on_neither_the_order_nor_the_checkouts_name(tmp_path):
    files = {"include/lib/a.h": FUNCTION, "include/lib/x/b.cuh": KERNEL}
    (tmp_path / "one").mkdir()
    (tmp_path / "two").mkdir()
    whole = fixed(tmp_path / "one", files)
    fixed(tmp_path / "two", files, "include/lib/x/b.cuh")
    assert fixed(tmp_path / "two", {}, "include/lib/a.h") == whole


def test_neighbours_share_a_pair_unless_something_stands_between(tmp_path):
    a, b, c = (KERNEL.replace(" k(", f" {name}(") for name in "abc")
    header = f'#include "config.h"\n{a}\n// Next.\n{b}void keep();\n{c}'
    after = fixed(tmp_path, {"include/lib/a.cuh": header, "include/lib/config.h": "#pragma once\n"})
    assert after["include/lib/a.cuh"].endswith(
        f"LIB_HIDDEN_BEGIN\n{a}\n// Next.\n{b}LIB_HIDDEN_END\n"
        f"void keep();\nLIB_HIDDEN_BEGIN\n{c}LIB_HIDDEN_END\n"
    )


PLAIN = "__global__ void k(int) {}\n"
LAUNCH = "void run() { k<<<1, 1>>>(0); }\n"
SETTING = "void set() { cudaFuncSetCacheConfig(k<int>, cudaFuncCachePreferL1); }\n"
INCLUDE = '#include "a.cuh"\n'


@pytest.mark.parametrize(
    ("files", "is_static"),
    [
        ({"a.cu": PLAIN + LAUNCH}, True),
        ({"a.cu": KERNEL + SETTING + LAUNCH}, True),
        ({"a.cuh": KERNEL, "b.cu": INCLUDE + LAUNCH}, False),
        ({"a.cu": PLAIN}, False),
        ({"a.cu": f"{PLAIN}template <class T> {LAUNCH}"}, False),
        ({"a.cu": f"{PLAIN}#ifdef X\n{LAUNCH}#endif\n"}, False),
        ({"a.cu": f"{KERNEL}template __global__ void k(int);\n"}, False),
        ({"a.cu": PLAIN + LAUNCH, "b.cu": "__global__ void k(int);\n"}, False),
        ({"a.cuh": KERNEL, "b.cu": INCLUDE + SETTING, "c.cu": INCLUDE + LAUNCH}, False),
        ({"a.cuh": KERNEL, "tests/b.cu": '#include "../a.cuh"\n' + SETTING}, False),
        ({"a.cuh": KERNEL.replace("{}", "{ static int count; ++count; }")}, False),
        ({"a.cuh": KERNEL, "cccl-fix.toml": "nvrtc = ['a.cuh']"}, False),
        (
            {
                "include/lib/a.cuh": '#include "config.h"\n' + KERNEL,
                "include/lib/config.h": "#pragma once\n",
            },
            False,
        ),
        ({"include/lib/a.cuh": KERNEL}, False),
    ],
    ids=[
        "its source launches it",
        "its source configures it",
        "a private header",
        "unused",
        "used by a template",
        "used in some builds",
        "instantiated",
        "declared by another source",
        "configured by another source",
        "configured by a test",
        "has state",
        "compiled at run time",
        "a public header",
        "a public header that stands alone",
    ],
)
def test_static_is_written_only_where_nothing_else_needs_the_kernel(files, is_static, tmp_path):
    finding, *_ = projects.check(
        projects.write(tmp_path, files), select=["exposed-kernel"]
    ).findings
    assert finding.fix
    assert (finding.fix.title == "add `static`") == is_static


def test_a_static_kernel_macro_is_not_used_on_a_kernel_that_others_need(tmp_path):
    source = f"#define ENTRY static __global__\n{KERNEL}template __global__ void k(int);\n"
    assert "ENTRY void" not in fixed(tmp_path, {"a.cu": source})["a.cu"]


def test_a_house_style_is_defined_once_and_used_on_every_kernel(tmp_path):
    files = {
        "cccl-fix.toml": "macros.kernel = 'FORK_KERNEL'",
        "config.h": "#pragma once\n#define GLOBAL __global__\n",
        "a.cuh": '#include "config.h"\n' + KERNEL.replace("__global__", "GLOBAL"),
        "b.cu": f'#include "config.h"\n{PLAIN}{LAUNCH}'.replace(" k", " plain"),
    }
    after = fixed(tmp_path, files)
    assert after["config.h"].count("#ifndef FORK_KERNEL") == 1
    assert after["a.cuh"] == files["a.cuh"].replace("GLOBAL", "FORK_KERNEL")
    assert after["b.cu"] == files["b.cu"].replace("__global__", "FORK_KERNEL")
    later = '#include "config.h"\n' + KERNEL.replace(" k(", " later(")
    assert fixed(tmp_path, {"c.cuh": later}) == after | {
        "c.cuh": later.replace("__global__", "FORK_KERNEL")
    }


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_header_of_format_1_serves_new_fixes_and_old_ones_stay(nvcc, tmp_path):
    old = """\
#include "lib_linkage.h"
LIB_LINKAGE_PUSH
template <class K> LIB_LINKAGE_HIDDEN void old(K k) { k<<<1, 1>>>(); }
LIB_LINKAGE_POP
LIB_LINKAGE_HIDDEN_BEGIN
template <class T> __global__ void old_kernel(T) {}
LIB_LINKAGE_HIDDEN_END
__device__ LIB_LINKAGE_RDC_INLINE constexpr int old_table[] = {1};
"""
    constants = """\
__device__ constexpr int hide_table[] = {1};
constexpr int hide_other[] = {1, 2};
__device__ inline int read(int i) { return hide_table[i] + hide_other[i] + old_table[i]; }
"""
    files = {
        "include/lib/lib_linkage.h": (
            Path(__file__).parents[1] / "data/format_1/lib_linkage.h"
        ).read_text(),
        "include/lib/old.cuh": old,
        "include/lib/a.cuh": f'#include "old.cuh"\n{LIBRARY}{constants}',
    }
    after = fixed(tmp_path, files)
    header = after["include/lib/a.cuh"]
    assert after == files | {"include/lib/a.cuh": header}
    assert "#define" not in header
    for name in ("HIDDEN_BEGIN\n", "HIDDEN_END\n", "HIDDEN void", "RDC_INLINE", "ON_DEVICE"):
        assert f"LIB_LINKAGE_{name}" in header
    projects.write(tmp_path, {"use.cu": USE})
    assert_private(tmp_path, nvcc, "-rdc=true")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("condition", ["__CUDACC__", "__CUDA_ARCH__"])
def test_a_macro_with_a_type_gets_one_fix_that_exports_nothing(condition, nvcc, tmp_path):
    files = {
        "include/a.cuh": f"""
            #ifdef {condition}
            #define TABLE static __device__ const int // expect: duplicated-device-constant
            #else
            #define TABLE static const int
            #endif
            TABLE hide_first[] = {{1, 2}};
            TABLE hide_second[] = {{3, 4}};
            """,
        "use.cu": """
            #include <a.cuh>
            static __global__ void k(int* i) { *i = hide_first[*i] + hide_second[*i]; }
            void use(int* i) { k<<<1, 1>>>(i); }
            """,
    }
    projects.assert_findings(projects.write(tmp_path, files))
    assert projects.apply(tmp_path).remaining.is_clean
    for mode in ("-rdc=true", "-rdc=false"):
        assert_private(tmp_path, nvcc, mode)


@pytest.mark.parametrize("exists", [True, False])
def test_a_support_header_is_used_where_one_is_asked_for(exists, tmp_path):
    files = {
        "cccl-fix.toml": 'support-header = "include/lib/my.h"\nsupport-prefix = "MY"',
        "include/lib/x/c.h": "int c;",
        "include/lib/x/a.h": "#include <lib/x/c.h>\n" + FUNCTION,
        "include/lib/b.cuh": KERNEL,
    }
    after = fixed(tmp_path, files | ({"include/lib/my.h": "#pragma once\n"} if exists else {}))
    assert set(after) == {*files, "include/lib/my.h"}
    assert "define MY_HIDDEN_BEGIN" in after["include/lib/my.h"]
    assert after["include/lib/x/a.h"] == (
        "#include <lib/x/c.h>\n#include <lib/my.h>\nMY_HIDDEN " + FUNCTION
    )


def test_configuration_names_a_macro(tmp_path):
    files = {
        "cccl-fix.toml": "macros.hidden = 'B'",
        "lib/b.h": f"#define A {HIDDEN}\n#define B {HIDDEN}\nA int f();\n{FUNCTION}",
    }
    assert "\nB inline void tune" in fixed(tmp_path, files)["lib/b.h"]
