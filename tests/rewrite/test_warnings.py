"""A fix provides against a warning only where some compiler can give it."""

import pytest

from tests import toolchain
from tests.rewrite.test_spelling import assert_private, fixed
from tests.rewrite.test_style import CONFIG

QUERY = "{ cudaFuncAttributes a; cudaFuncGetAttributes(&a, k); }"
TEMPLATES = {
    "launched": ("template <class K> void hide_go(K k) { k<<<1, 1>>>({}); }", "(own)", False),
    "queried": (f"template <class K> void hide_go(K&& k) {QUERY}", "(own)", False),
    "a number": (f"template <int n, class K> void hide_go(K k) {QUERY}", "<1>(own)", False),
    "an argument": (
        "template <class K, class T> void hide_go(K k, T t) { k<<<1, 1>>>(t); }",
        "(own, Local{})",
        True,
    ),
    "abbreviated": ("void hide_go(auto k, auto t) { k<<<1, 1>>>(t); }", "(own, Local{})", True),
    "an address": (f"template <auto f, class K> void hide_go(K k) {QUERY}", "<own>(own)", True),
    "a holder": ("template <class K> void hide_go(K k) { k.f<<<1, 1>>>({}); }", "(Holder{})", True),
    "either": (
        "template <class K> void hide_go(K k) {\n"
        "  if constexpr (__is_class(K)) k.f<<<1, 1>>>({}); else k<<<1, 1>>>({});\n}",
        "(Holder{})",
        True,
    ),
}
USER = """
    #include <lib/a.cuh>
    namespace {
    struct Local {};
    __global__ void own(Local) {}
    struct Holder { void (*f)(Local) = own; };
    }
    void use() { (void)Holder{}.f; hide_go%s; }
    """


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("config", [CONFIG, None], ids=["a home", "no home"])
@pytest.mark.parametrize(("template", "call", "is_needed"), TEMPLATES.values(), ids=TEMPLATES)
def test_1407_goes_off_only_if_an_instance_can_be_internal(
    template, call, is_needed, config, nvcc, tmp_path
):
    files = {"include/lib/a.cuh": f"{template}\n", "use.cu": USER % call}
    if config:
        files["include/lib/config.h"] = config
        files["include/lib/a.cuh"] = f'#include "config.h"\n{template}\n'
    after = "".join(fixed(tmp_path, files).values())
    assert after.count("1407") == is_needed
    toolchain.cuda(
        nvcc, "-Iinclude", "-shared", "use.cu", "-o", "lib.so", cwd=tmp_path, std="c++20"
    )
    assert not [name for name in toolchain.exports(tmp_path / "lib.so") if "hide_" in name]


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_a_later_template_turns_1407_off_for_itself(nvcc, tmp_path):
    first = "#include <lib/config.h>\n" + TEMPLATES["launched"][0].replace("hide_go", "hide_b")
    after = fixed(tmp_path, {"include/lib/config.h": CONFIG, "include/lib/b.cuh": first})
    assert "1407" not in after["include/lib/config.h"]
    template, call, _ = TEMPLATES["an argument"]
    more = {"include/lib/a.cuh": f"#include <lib/config.h>\n{template}\n", "use.cu": USER % call}
    assert "1407" in fixed(tmp_path, more)["include/lib/a.cuh"]
    assert_private(tmp_path, nvcc)


LAUNCH = "void use() { hide_k<<<1, 1>>>(); }\n"
BY_CLANG = {"Makefile": "CUDACXX = clang++\n"}


@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize(
    ("code", "more", "is_marked"),
    [
        ("", {}, False),
        (f"template <class T> {LAUNCH}", {}, False),
        (LAUNCH, BY_CLANG, False),
        ("", BY_CLANG, True),
        (f"template <class T> {LAUNCH}", BY_CLANG, True),
        (f"#ifndef SLOW\n{LAUNCH}#endif\n", BY_CLANG, True),
        ("#define RUN(x)\nvoid use() { RUN((void)hide_k); }\n", BY_CLANG, True),
        ("", {"src/b.h": "#ifdef __HIPCC__\n#endif\n"}, True),
        (LAUNCH, {"src/b.cpp": '#include <cuda_runtime.h>\n#include "a.cuh"\n'}, True),
    ],
)
def test_a_static_kernel_is_marked_only_if_it_can_draw_a_warning(
    code, more, is_marked, nvcc, tmp_path
):
    files = {"src/a.cuh": "__global__ void hide_k() {}\n", "src/a.cu": f'#include "a.cuh"\n{code}'}
    header = fixed(tmp_path, files | more, unsafe=True)["src/a.cuh"]
    assert "static" in header
    assert ("unused" in header) == is_marked
    toolchain.cuda(nvcc, "-c", "src/a.cu", cwd=tmp_path, std="c++14")
