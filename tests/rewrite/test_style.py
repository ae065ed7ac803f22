"""One prefix, one home and one spelling for a library."""

import pytest

from tests import projects, toolchain
from tests.rewrite.test_spelling import (
    FOR_WINDOWS,
    FUNCTION,
    HIDDEN,
    KERNEL,
    LIBRARY,
    SILENCE,
    USE,
    asking_for,
    assert_private,
    fixed,
)

PUSH = "#pragma GCC visibility push(hidden)\n"
MEMBERS = """\
struct Launcher {
  template <class K>
  void hide_aligned(K k,
                    int n) { k<<<1, 1>>>(n); }
  template <class K> [[nodiscard]] int hide_within(K k) { k<<<1, 1>>>(1); return 0; }
};
inline void hide_tune(const void* k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }
"""
CALLS = """
    int members() {
      hide_tune((const void*)hide_k<int>);
      Launcher().hide_aligned(hide_k<int>, 1);
      return Launcher().hide_within(hide_k<int>);
    }
    """
TESTS_FOR_WINDOWS = "#ifdef _WIN32\n#endif\n"


def kernel(name):
    return KERNEL.replace(" k(", f" {name}(")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("sign", "guard"),
    [
        ({}, ""),
        (FOR_WINDOWS, "#ifdef __ELF__\n"),
        ({"cccl-fix.toml": "nvrtc = ['a.cuh']"}, "#ifndef __CUDACC_RTC__\n"),
    ],
    ids=["bare", "Windows", "NVRTC"],
)
def test_a_library_without_a_home_gets_no_macro(sign, guard, nvcc, tmp_path):
    use = USE.replace("plain();", "plain() {} // cccl-fix: ignore") + CALLS
    files = {"include/lib/a.cuh": LIBRARY + MEMBERS, "use.cu": use}
    files[".clang-format"] = "DisableFormat: true\nColumnLimit: 60\n"
    header = fixed(tmp_path, files | sign)["include/lib/a.cuh"]
    assert "#define" not in header
    assert header.count(guard + PUSH) == header.count(PUSH) > 0
    assert f"{guard}  {HIDDEN}\n" in header
    assert "\n  void hide_aligned(K k,\n" in header
    assert projects.check(tmp_path).is_clean
    assert_private(tmp_path, nvcc, "-std=c++17")


@pytest.mark.parametrize(
    ("files", "is_guarded"),
    [
        ({}, True),
        ({"src/b.cpp": "#include <unistd.h>\n"}, True),
        ({f"src/{name}.cpp": "#include <unistd.h>\n" for name in "bc"}, False),
        (
            {f"src/{name}.cpp": "#include <unistd.h>\n" for name in "bc"}
            | {"src/CMakeLists.txt": "if(WIN32)\nendif()\n"},
            True,
        ),
        ({"src/gnu.h": "#define FAST __attribute__((hot))\n"}, False),
        ({"src/gnu.h": "#ifdef __GNUC__\n#define FAST __attribute__((hot))\n#endif\n"}, True),
        ({"src/gnu.h": "#define FAST __attribute__((hot))\n", **FOR_WINDOWS}, True),
    ],
)
def test_borrowed_code_does_not_make_a_library_one_for_windows(files, is_guarded, tmp_path):
    kernels = {f"src/{name}.cuh": f'#include "gnu.h"\n{kernel(name)}' for name in "ab"}
    after = fixed(tmp_path, {"src/old.h": TESTS_FOR_WINDOWS, "src/gnu.h": ""} | kernels | files)
    assert after["src/a.cuh"].count(PUSH) == 1
    assert ("#ifdef __ELF__" in after["src/a.cuh"]) == is_guarded


def test_a_home_that_few_files_can_have_is_not_used(tmp_path):
    files = {
        "include/lib/config.h": "#pragma once\n#define WARP 32\n",
        "include/lib/a.cuh": f'#include "config.h"\n{kernel("a")}',
        "include/lib/b.cuh": kernel("b"),
    }
    after = fixed(tmp_path, files)
    assert after["include/lib/config.h"] == files["include/lib/config.h"]
    assert all(PUSH in after[f"include/lib/{name}.cuh"] for name in "ab")


def test_a_later_file_can_include_a_home_that_a_fix_has_written_to(tmp_path):
    config = "#pragma once\n#define LIB_HD __host__ __device__\n"
    files = {"include/lib/config.h": config, "include/lib/a.h": f'#include "config.h"\n{LIBRARY}'}
    first = fixed(tmp_path, files)
    assert "1407" in first["include/lib/config.h"]
    other = FUNCTION.replace("tune", "other")
    expected = {"include/lib/b.h": f'#include "config.h"\n\nLIB_HIDDEN {other}'}
    assert fixed(tmp_path, {"include/lib/b.h": other}) == first | expected


def test_a_switch_at_the_top_of_a_header_is_no_include_guard(tmp_path):
    switch = "#pragma once\n#ifndef NOMINMAX\n#define NOMINMAX\n#endif\n"
    files = {
        "include/lib/config.h": f"{switch}#define LIB_HD __host__ __device__\nint version();\n",
        "include/lib/other.h": f"{switch}int other();\n",
        "include/lib/a.cuh": f'#include "config.h"\n{KERNEL}',
    }
    assert "LIB_HIDDEN_BEGIN" in fixed(tmp_path, files)["include/lib/a.cuh"]


@pytest.mark.parametrize(
    ("more", "has_macro"),
    [
        ({}, True),
        ({"src/b.cu": 'namespace b {\n#include "piece.inc"\n}\n'}, False),
        ({"src/b.cu.in": 'namespace b {\n#include "piece.inc"\n}\n'}, False),
    ],
)
def test_a_piece_in_braces_has_the_macros_of_all_its_includers(more, has_macro, tmp_path):
    files = {
        "src/config.h": "#pragma once\n#define LIB_HD __host__ __device__\n#define WARP 32\n",
        "src/a.cuh": '#include "config.h"\nnamespace a {\n#include "piece.inc"\n}\n'
        + kernel("own"),
        "src/a.cu": '#include "a.cuh"\n',
        "src/piece.inc": KERNEL,
        "CMakeLists.txt": "project(lib)\n",
    }
    piece = fixed(tmp_path, files | more)["src/piece.inc"]
    assert "#include" not in piece
    assert piece.startswith("LIB_HIDDEN_BEGIN" if has_macro else PUSH)


@pytest.mark.parametrize(
    ("other_user", "is_included"),
    [
        ('#include <lib/config.h>\n#include "detail/a.cuh"\n', True),
        ('#include "detail/a.cuh"\n#include <lib/config.h>\n', False),
    ],
)
def test_an_inner_header_gains_an_include_that_does_nothing(other_user, is_included, tmp_path):
    files = {
        "include/lib/config.h": f"#pragma once\n#define LIB_LOCAL {HIDDEN}\n#define WARP 32\n",
        "include/lib/detail/a.cuh": f"#pragma once\n{FUNCTION}",
        "include/lib/b.cuh": f'#include <lib/config.h>\n#include "detail/a.cuh"\n{KERNEL}',
        "include/lib/c.cuh": other_user + kernel("c"),
    }
    header = fixed(tmp_path, files)["include/lib/detail/a.cuh"]
    assert ("config.h" in header) == ("LIB_LOCAL" in header) == is_included


def test_sources_have_the_prefix_of_their_interface(tmp_path):
    table = "__device__ constexpr int table[] = {1};\n"
    strays = "".join(f"#define OTHER_{name} 1\n" for name in "ABCD")
    files = {
        "include/acme/api.h": "namespace acme { void run(); }\n",
        "src/a.cuh": f"#include <acme/api.h>\n{strays}{table}",
    }
    assert "ACME_RDC_INLINE constexpr" in fixed(tmp_path, files)["src/a.cuh"]


def test_initials_that_the_macros_use_are_the_prefix(tmp_path):
    files = {
        "CMakeLists.txt": "project(tensor_engine)\n",
        "include/tensor_engine/a.cuh": "__device__ constexpr int table[] = {1};\n",
        "src/checks.h": "".join(f"#define NVTE_{name} 1\n" for name in "ABC"),
    }
    assert "NVTE_RDC_INLINE constexpr" in fixed(tmp_path, files)["include/tensor_engine/a.cuh"]


def test_neither_a_carried_copy_nor_one_files_constants_give_the_prefix(tmp_path):
    table = "__device__ constexpr int table[] = {1};\n"
    files = {f"src/{name}.cu": '#include "a.cuh"\n' for name in "abc"}
    files["src/a.cuh"] = table + "".join(f"#define {name}_COUNT 1\n" for name in "ABCD")
    files["src/modes.h"] = "".join(f"#define MODE_{name} 1\n" for name in "ABC")
    for name in ("bare", "named"):
        (tmp_path / name).mkdir()
    assert "CCCL_FIX_RDC_INLINE" in fixed(tmp_path / "bare", files)["src/a.cuh"]
    files["src/Linalg/core.h"] = "".join(f"#define LINALG_{n} 1\n" for n in range(20))
    files["CMakeLists.txt"] = "project(acme)\n"
    assert "ACME_RDC_INLINE" in fixed(tmp_path / "named", files)["src/a.cuh"]


@pytest.mark.parametrize(
    ("namespace", "others"),
    [("acme_detail", {}), ("AcmeInternal", {}), ("detail", {"Acme.sln": ""})],
)
def test_a_name_for_inner_parts_is_not_the_prefix(namespace, others, tmp_path):
    header = f"namespace {namespace} {{\n__device__ constexpr int table[] = {{1}};\n}}\n"
    assert "ACME_RDC_INLINE constexpr" in fixed(tmp_path, {"a.cuh": header, **others})["a.cuh"]


def test_a_guarded_pragma_counts_in_an_arm_that_is_off_by_default(tmp_path):
    files = {"a.cuh": f"#ifdef WITH_TILES\n{KERNEL}#endif\n", "build.bat": ""}
    assert "#ifdef __ELF__\n#pragma GCC visibility pop" in fixed(tmp_path, files)["a.cuh"]


def test_a_kernel_with_a_stand_in_for_host_compilers_has_a_fix(tmp_path):
    stand_in = KERNEL.replace("__global__ ", "")
    files = {"a.cuh": f"#ifdef __CUDACC__\n{KERNEL}#else\n{stand_in}#endif\n"}
    assert PUSH in fixed(tmp_path, files)["a.cuh"]
    assert projects.check(tmp_path).is_clean


def test_code_that_libclang_cannot_parse_does_not_cost_the_next_kernel_its_fix(tmp_path):
    unread = "template <int a, int n = math::align<int, false>(a / 2, ptx::unit), int m = n / ptx::unit>\n"
    unread += "__device__ void copy(int* to) { *to = m; }\n"
    header = f"namespace lib {{\n{unread}{KERNEL}}}\n"
    assert PUSH in fixed(tmp_path, {"a.cuh": header})["a.cuh"]


def test_kernels_that_nothing_includes_may_be_for_nvrtc(tmp_path):
    files = {"src/a.cuh": KERNEL, "src/jit.cpp": "void jit() { nvrtcCreateProgram(); }\n"}
    assert f"#ifndef __CUDACC_RTC__\n{PUSH}" in fixed(tmp_path, files)["src/a.cuh"]


def test_new_macros_do_not_split_a_series(tmp_path):
    series = "#define LIB_CASE_HOST __host__\n\n#define LIB_CASE_COLD\n"
    files = {
        "include/lib/config.h": f"#pragma once\n\n{series}\n#define LIB_VERSION 1\n",
        "include/lib/a.cuh": f"#include <lib/config.h>\n{KERNEL}",
    }
    config = fixed(tmp_path, files)["include/lib/config.h"]
    assert config.index(series) < config.index("LIB_HIDDEN_BEGIN") < config.index("LIB_VERSION")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("above", "below"),
    [
        (
            "#define LIB_VERSION 1\n",
            "\n// Sizes.\n#define LIB_BYTE 1\n\nconstexpr int word = 2 * LIB_BYTE;\n",
        ),
        (
            "inline const char* text(cudaError_t e) { return cudaGetErrorString(e); }\n"
            "#define LIB_OK cudaSuccess\n",
            "",
        ),
        ("#define LIB_VERSION 1\n", f"\n{FUNCTION}\n#define LIB_OK cudaSuccess\n"),
    ],
    ids=["between sections", "below plain calls", "above a user"],
)
def test_new_macros_follow_a_whole_section(above, below, nvcc, tmp_path):
    files = {
        "include/lib/config.h": f"#pragma once\n\n{above}{below}",
        "include/lib/a.cuh": f"#include <lib/config.h>\n{LIBRARY}",
        "use.cu": PLAIN_USE,
    }
    config = fixed(tmp_path, files)["include/lib/config.h"]
    assert config.startswith(f"#pragma once\n\n{above}\n// Keeps")
    assert config.replace("LIB_HIDDEN inline", "inline").endswith(f"#endif\n{below}")
    assert_private(tmp_path, nvcc)


def test_a_fix_that_a_generator_would_undo_is_unsafe(tmp_path):
    header = f"// Generated by make_kernels.py. Do not edit.\n{KERNEL}"
    (finding,) = projects.check(projects.write(tmp_path, {"a.cuh": header})).findings
    (hazard,) = finding.fix.hazards
    assert hazard.startswith("a.cuh is generated, and its generator would undo the fix")


@pytest.mark.parametrize("checkout", ["lib", "other"])
def test_an_include_does_not_resolve_through_the_name_of_the_checkout(checkout, tmp_path):
    files = {
        "include/lib/core/config.h": f"#pragma once\n#define LIB_LOCAL {HIDDEN}\n",
        "core/config.h": "#pragma once\n",
        "gpu/a.h": f"#include <lib/core/config.h>\n{FUNCTION}",
    }
    (tmp_path / checkout).mkdir()
    expected = f"#include <lib/core/config.h>\nLIB_LOCAL {FUNCTION}"
    assert fixed(tmp_path / checkout, files)["gpu/a.h"] == expected


def test_the_summary_says_why_the_projects_kernel_macro_was_passed_over(tmp_path):
    files = {"a.cuh": f"#define ENTRY __global__ {HIDDEN}\n{KERNEL}"}
    (finding,) = projects.check(projects.write(tmp_path, files)).findings
    assert "pragma" in finding.fix.title
    assert any("Set `macros.kernel` to use ENTRY" in note for note in finding.fix.style)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_aligned_parameters_stay_aligned(newline, tmp_path):
    before = "int sum(int a,\n        int b) {\n        return a + b;\n}\nint f(\n    int a) {}\n"
    after = before.replace("int sum", "inline int sum").replace("int f", "inline int f")
    after = after.replace("int b", "       int b")
    files = {"include/lib/a.hpp": f"namespace lib {{\n{before}}}\n".replace("\n", newline).encode()}
    header = fixed(tmp_path, files)["include/lib/a.hpp"]
    assert header == f"namespace lib {{\n{after}}}\n".replace("\n", newline)


def test_a_new_macro_is_marked_private_as_others_are_and_follows_the_includes(tmp_path):
    includes = "#pragma once\n#include <cstddef>\n#ifdef X\n#include <cstdio>\n#endif\n"
    files = {
        "include/lib/config.h": f"{includes}\nint version();\n",
        "include/lib/ops.h": "".join(f"#define LIB_IMPL_OP{n} {n}\n" for n in range(10)),
        "include/lib/a.h": f'#include "config.h"\n{FUNCTION}',
        **FOR_WINDOWS,
    }
    files["include/lib/config.h"] += "constexpr int one = 1;\n#define LIB_ONE 1\n"
    after = fixed(tmp_path, files)
    assert "\nLIB_IMPL_HIDDEN inline" in after["include/lib/a.h"]
    assert after["include/lib/config.h"].startswith(f"{includes}\n// Keeps")


@pytest.mark.parametrize("text", ['R"(a\n             b)"', '"a\\\n             b"'])
def test_a_string_is_not_realigned(text, tmp_path):
    header = f"namespace lib {{\nint f(int a,\n      const char* s = {text}) {{ return a; }}\n}}\n"
    after = fixed(tmp_path, {"include/lib/a.hpp": header})["include/lib/a.hpp"]
    assert "inline int f(int a,\n             const" in after
    assert text in after


def test_parameters_that_were_not_aligned_stay_where_they_are(tmp_path):
    header = "namespace lib {\nint f(int a,\n             int b) { return a; }\n}\n"
    after = fixed(tmp_path, {"include/lib/a.hpp": header})["include/lib/a.hpp"]
    assert after == header.replace("int f", "inline int f")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_kernels_whose_heads_a_macro_writes_get_the_pragma(nvcc, tmp_path):
    head = "#define KERNEL(name) template <class T> __global__ void name(T)\n"
    launcher = LIBRARY.partition("\n")[2]
    files = {
        "include/lib/a.cuh": f"{head}KERNEL(hide_k) {{}}\n{launcher}KERNEL(hide_other) {{}}\n",
        "use.cu": USE.replace("plain();", "plain() {} // cccl-fix: ignore")
        + "void other() { hide_other<<<1, 1>>>(1); }\n",
    }
    header = fixed(tmp_path, files)["include/lib/a.cuh"]
    assert head in header
    assert header.count(f"{PUSH}KERNEL(") == 2
    assert_private(tmp_path, nvcc)


CONFIG = "#pragma once\n#define LIB_HD __host__ __device__\n"
MEMBER = f"struct S {{\n{FUNCTION}}};\n"
PLAIN_USE = USE.replace("plain();", "plain() {} // cccl-fix: ignore")


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_home_gets_one_block_for_all_that_hides(nvcc, tmp_path):
    files = {
        "include/lib/config.h": CONFIG,
        "include/lib/a.cuh": f'#include "config.h"\n{LIBRARY}',
        "use.cu": PLAIN_USE,
    }
    block = fixed(tmp_path, files)["include/lib/config.h"].removeprefix(CONFIG)
    assert block.count("__ELF__") == 1
    assert block.count("#define") == 6
    assert "#ifndef" not in block
    assert_private(tmp_path, nvcc)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_home_gains_only_what_each_run_needs(nvcc, tmp_path):
    kernel_only, _, launcher = LIBRARY.partition("\n")
    header = f'#include "config.h"\n{kernel_only}\n'
    first = fixed(tmp_path, {"include/lib/config.h": CONFIG, "include/lib/a.cuh": header})
    assert "LIB_HIDDEN " not in first["include/lib/config.h"]
    assert "1407" not in first["include/lib/config.h"]
    more = {"include/lib/a.cuh": first["include/lib/a.cuh"] + launcher, "use.cu": PLAIN_USE}
    after = fixed(tmp_path, more)
    assert "LIB_HIDDEN void hide_go" in after["include/lib/a.cuh"]
    assert after["include/lib/config.h"].count("#define LIB_HIDDEN") == 6
    assert_private(tmp_path, nvcc)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_later_copy_has_the_name_of_the_macro_in_the_home(order, tmp_path):
    config = f"{CONFIG}#define WARP 32\n"
    files = {"include/lib/config.h": config, "include/lib/a.h": f'#include "config.h"\n{FUNCTION}'}
    assert "#ifndef" not in fixed(tmp_path, files)["include/lib/config.h"]
    more = {"include/lib/b.h": MEMBER, **asking_for("LIB")}
    assert "#ifndef LIB_HIDDEN\n" in fixed(tmp_path, more)["include/lib/b.h"]
    projects.write(tmp_path, {"use.cu": "".join(f"#include <lib/{name}.h>\n" for name in order)})
    for nvcc in toolchain.compilers():
        assert_private(tmp_path, nvcc)


def test_a_home_keeps_the_guard_where_a_file_has_an_earlier_copy(tmp_path):
    fixed(tmp_path, {"include/lib/a.h": MEMBER, **asking_for("LIB")})
    files = {
        "cccl-fix.toml": "",
        "include/lib/a.h": '#include "config.h"\n' + (tmp_path / "include/lib/a.h").read_text(),
        "include/lib/config.h": CONFIG,
        "include/lib/b.h": '#include "config.h"\n' + FUNCTION.replace("tune", "other"),
    }
    assert "#ifndef LIB_HIDDEN\n" in fixed(tmp_path, files)["include/lib/config.h"]


@pytest.mark.parametrize(
    ("sign", "is_guarded"),
    [
        ('#if defined(WIN32) || defined(_WIN64)\n  #error "not on Windows"\n#endif\n', False),
        ("#ifdef _WIN32\n#error not on Windows\n#endif\n", False),
        ("#ifndef _WIN32\n#error only on Windows\n#endif\n", True),
        ("#if defined(_MSC_VER) && _MSC_VER < 1920\n#error too old\n#endif\n", True),
        ("#ifdef __CYGWIN__\n#error use MSVC\n#endif\n", True),
        ("#ifdef _MSC_VER\n#error use MinGW\n#endif\n" + TESTS_FOR_WINDOWS, True),
    ],
)
def test_refusing_windows_is_no_sign_of_being_built_for_it(sign, is_guarded, tmp_path):
    header = fixed(tmp_path, {"src/a.cuh": KERNEL, "src/b.h": sign})["src/a.cuh"]
    assert PUSH in header
    assert ("#ifdef __ELF__" in header) == is_guarded


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_function_that_is_declared_twice_gets_one_guard(nvcc, tmp_path):
    function = FUNCTION.replace("tune", "hide_tune")
    files = {
        "include/lib/a.cuh": f"void hide_tune(const void*);\n{function}",
        "use.cu": "#include <lib/a.cuh>\nvoid use() { hide_tune(nullptr); }\n",
    }
    header = fixed(tmp_path, files | FOR_WINDOWS)["include/lib/a.cuh"]
    assert header == f"#ifdef __ELF__\n{HIDDEN}\n#endif\n" + files["include/lib/a.cuh"]
    for mode in ("-rdc=true", "-rdc=false"):
        assert_private(tmp_path, nvcc, mode)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_among_many_kernel_templates_a_launcher_gets_the_pragma_too(nvcc, tmp_path):
    files = {f"include/lib/k{n}.cuh": kernel(f"k{n}") for n in range(9)}
    after = fixed(tmp_path, files | {"include/lib/a.cuh": LIBRARY, "use.cu": PLAIN_USE})
    assert after["include/lib/a.cuh"] == f"{PUSH}{LIBRARY}#pragma GCC visibility pop\n"
    for mode in ("-rdc=true", "-rdc=false"):
        assert_private(tmp_path, nvcc, mode)


def test_a_line_that_would_be_too_long_is_broken_after_the_new_word(tmp_path):
    head, rest = "  [[nodiscard]] ", "int tune(const void* k)\n"
    body = "  { return cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }\n};\n"
    files = {
        "a.h": f"struct S {{\n{head}{rest}{body}",
        ".clang-format": "DisableFormat: true\nColumnLimit: 60\n",
    }
    assert fixed(tmp_path, files)["a.h"] == f"struct S {{\n{head}{HIDDEN}\n  {rest}{body}"


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_where_a_macro_hides_the_kernels_a_launcher_gets_no_pragma(nvcc, tmp_path):
    entry = f"#pragma once\n{SILENCE}#define ENTRY __global__ {HIDDEN}\n"
    kernels = {f"include/lib/k{n}.cuh": kernel(f"k{n}") for n in range(9)}
    files = {name: f'#include "entry.cuh"\n{text}' for name, text in kernels.items()}
    files = {name: text.replace("__global__", "ENTRY") for name, text in files.items()}
    files["include/lib/entry.cuh"] = f"{entry}struct Grid {{}};\n#define WARP 32\n"
    files["include/lib/go.cuh"] = LIBRARY.partition("\n")[2]
    files["include/lib/a.cuh"] = '#include "entry.cuh"\n#include "go.cuh"\n' + kernel(
        "hide_k"
    ).replace("__global__", "ENTRY")
    after = fixed(tmp_path, files | {"use.cu": PLAIN_USE})
    assert f"{HIDDEN} void hide_go" in after["include/lib/go.cuh"]
    assert_private(tmp_path, nvcc)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("for_clang", "head"),
    [("inline", "LIB_HIDDEN LIB_INLINE"), ("[[gnu::hot]] inline", "LIB_INLINE LIB_HIDDEN")],
)
def test_the_attribute_precedes_a_macro_for_inline_where_it_can(for_clang, head, nvcc, tmp_path):
    inline = "#define LIB_INLINE {}\n"
    arms = f"#ifdef __clang__\n{inline.format(for_clang)}#else\n{inline.format('inline')}#endif\n"
    header = '#include "config.h"\n' + LIBRARY.replace(
        "> void hide_go", "> LIB_INLINE void hide_go"
    )
    files = {"include/lib/config.h": CONFIG + arms, "include/lib/a.cuh": header}
    assert (
        f"{head} void hide_go"
        in fixed(tmp_path, files | {"use.cu": PLAIN_USE})["include/lib/a.cuh"]
    )
    assert_private(tmp_path, nvcc)
    toolchain.cuda(
        nvcc, "-Iinclude", "-c", "use.cu", cwd=tmp_path, host=toolchain.CLANG, strict=False
    )


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_the_attribute_goes_above_a_head_whose_lines_it_would_move(nvcc, tmp_path):
    head = "void hide_go(K k,\n             T t)"
    header = LIBRARY.replace(" void hide_go(K k, T t)", f"\n{head}")
    after = fixed(tmp_path, {"include/lib/a.cuh": header, "use.cu": PLAIN_USE})
    assert f"\n{HIDDEN}\n{head}" in after["include/lib/a.cuh"]
    assert_private(tmp_path, nvcc)


def test_a_new_macro_has_the_prefix_of_the_librarys_internals(tmp_path):
    files = {
        "include/lib/config.h": CONFIG,
        "include/lib/ops.h": "".join(f"#define LIBI_OP{n} {n}\n" for n in range(10)),
        "include/lib/api.h": "".join(f"#define LIB_OP{n} {n}\n" for n in range(10)),
        "include/lib/a.h": f'#include "config.h"\n{FUNCTION}',
        **FOR_WINDOWS,
    }
    (finding,) = projects.check(projects.write(tmp_path, files)).findings
    assert any("start with LIBI_ " in note for note in finding.fix.style)
    assert "\nLIBI_HIDDEN inline" in fixed(tmp_path, files)["include/lib/a.h"]
    later = {"include/lib/b.cuh": KERNEL}
    assert "\nLIBI_HIDDEN_BEGIN\n" in fixed(tmp_path, later)["include/lib/b.cuh"]


def test_sources_do_not_get_the_prefix_of_a_library_that_they_carry(tmp_path):
    files = {
        "native/a.cuh": "namespace acme {\n__device__ constexpr int table[] = {1};\n}\n",
        "native/a.cu": '#include "a.cuh"\n#include "tree/build.h"\n',
        "native/tree/build.h": "#include <tree/math.h>\nnamespace tree {}\n",
        "native/tree/math.h": "namespace tree {}\n",
    }
    assert "ACME_RDC_INLINE constexpr" in fixed(tmp_path, files)["native/a.cuh"]


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_libraries_with_one_prefix_share_a_home(nvcc, tmp_path):
    files = {
        "CMakeLists.txt": "project(lib)\n",
        "include/lib/types.h": f"{CONFIG}namespace lib {{}}\n",
        "include/lib/b.cuh": f"#include <lib/types.h>\n{KERNEL}",
        "include/tool/defs.h": "#pragma once\n#include <lib/types.h>\n#define LIB_TILE 4\nnamespace lib {}\n",
        "include/tool/a.cuh": f"#include <tool/defs.h>\n{LIBRARY}",
        "use.cu": PLAIN_USE.replace("lib/", "tool/"),
    }
    after = fixed(tmp_path, files | FOR_WINDOWS)
    assert [name for name in after if "define LIB_HIDDEN" in after[name]] == ["include/lib/types.h"]
    assert "LIB_HIDDEN_BEGIN" in after["include/tool/a.cuh"]
    assert_private(tmp_path, nvcc)


def test_a_private_header_is_an_inner_one_though_sources_name_its_folder(tmp_path):
    files = {
        "include/lib/config.h": f"{CONFIG}#define WARP 32\n",
        "src/ops/a.cuh": f"#include <lib/config.h>\n{kernel('a')}",
        "src/ops/b.cuh": kernel("b"),
        "src/ops/a.cu": '#include "ops/a.cuh"\n#include "ops/b.cuh"\n',
    }
    assert "LIB_HIDDEN_BEGIN" in fixed(tmp_path, files | FOR_WINDOWS)["src/ops/b.cuh"]


@pytest.mark.parametrize(
    ("comment", "is_its_own"),
    [("/** Fills.\n * @param p Where.\n */", True), ("/** @file */", False)],
)
def test_a_pragma_does_not_part_a_kernel_from_its_documentation(comment, is_its_own, tmp_path):
    header = fixed(tmp_path, {"a.cuh": f"#pragma once\n{comment}\n\n{KERNEL}"})["a.cuh"]
    assert (header.index(PUSH) < header.index(comment)) == is_its_own
