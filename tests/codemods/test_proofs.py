"""What has to be shown for a fix to a constant, a cast, a kernel's name and an include."""

import pytest

from tests import projects, toolchain

DUPLICATED = {"select": ["duplicated-device-constant"]}
HOST_ONLY = {"select": ["host-only-constant"]}
NVCC = toolchain.compilers()[0]


def outcomes(root, files, **options):
    report = projects.check(projects.write(root, files), **options)
    return [f.fix.applicability if f.fix else "no-fix" for f in report.findings]


def with_gxx(root, source, *flags):
    headers = toolchain.toolkit_folder(NVCC, "cuda_runtime_api.h")
    toolchain.run("g++", "-fsyntax-only", "-isystem", headers, *flags, source, cwd=root)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("#define LIMB 1\n", "#define LIMB 2\n"),
        ("enum { LIMB = 1 };\n", "enum { LIMB = 2 };\n"),
        ('#include "one.h"\n', '#include "two.h"\n'),
    ],
)
@pytest.mark.parametrize("include_dirs", [(), ("a",)])
def test_a_header_that_the_include_path_chooses(tmp_path, first, second, include_dirs):
    files = {
        "a/params.h": first,
        "a/one.h": "constexpr int LIMB = 1;\n",
        "b/params.h": second,
        "b/two.h": "constexpr int LIMB = 2;\n",
        "lib/t.cuh": "#include <params.h>\nnamespace n { __device__ constexpr int t[] = {LIMB}; }\n",
    }
    folders = [str(tmp_path / folder) for folder in include_dirs]
    assert outcomes(tmp_path, files, include_dirs=folders, **DUPLICATED) == ["unsafe"]


def test_a_header_beside_its_includer_is_not_chosen(tmp_path):
    files = {
        "lib/params.h": "constexpr int limb = 1;\n",
        "b/params.h": "constexpr int other = 2;\n",
        "lib/t.cuh": '#include "params.h"\nnamespace n { __device__ constexpr int t[] = {limb}; }\n',
    }
    assert outcomes(tmp_path, files, **DUPLICATED) == ["safe"]


@pytest.mark.parametrize(
    ("name", "other", "outcome"),
    [
        ("a.c", "int gain(int x) { return x; }", "unsafe"),
        ("a.cpp", 'namespace n { extern "C" int gain(); }', "unsafe"),
        ("a.cpp", "extern float gain;", "unsafe"),
        ("a.cpp", "#include <dep.h>\nauto* f() { return &gain; }", "unsafe"),
        ("a.cpp", "int f(int gain) { return gain; }", "safe"),
        ("a.cpp", "struct S { int gain; int f() { return gain; } };", "safe"),
        ("a.cpp", "static int gain() { return 1; }\nint f() { return gain(); }", "safe"),
    ],
)
def test_a_name_that_is_not_mangled(tmp_path, name, other, outcome):
    files = {"t.cuh": "__device__ const int gain[] = {1, 2};\n", name: other + "\n"}
    assert outcomes(tmp_path, files, **DUPLICATED) == [outcome]


def test_a_name_that_the_runtime_needs(tmp_path):
    files = {"t.cuh": "__device__ const int pipe[] = {1, 2};\n"}
    assert outcomes(tmp_path, files, **DUPLICATED) == ["unsafe"]


@pytest.mark.parametrize(
    ("constant", "outcome"),
    [
        ("void* (*t[])(std::size_t) = {std::malloc}", "unsafe"),
        ("std::array<void (*)(void*), 1> t = {&std::free}", "unsafe"),
        ("std::ostream* t[] = {&std::cout}", "unsafe"),
        ("const void* t[] = {&typeid(int)}", "unsafe"),
        ("cudaError_t (*t[])(void*) = {cudaFree}", "unsafe"),
        ("dep::entry t[] = {{1}}", "unsafe"),
        ('const char* t[] = {"a", NULL}', "safe"),
        ("int t[] = {std::numeric_limits<int>::digits, cudaSuccess}", "safe"),
    ],
)
def test_what_can_exist_on_the_device(tmp_path, constant, outcome):
    text = f"inline constexpr {constant};\n__device__ inline void f(int i) {{ auto x = t[i]; }}\n"
    assert outcomes(tmp_path, {"t.cuh": text}, **HOST_ONLY) == [outcome]


@pytest.mark.parametrize(("include", "outcome"), [("#include <cuda.h>\n", "safe"), ("", "unsafe")])
def test_a_type_of_the_driver(tmp_path, include, outcome):
    text = f"{include}namespace n {{ __device__ const CUtensorMap maps[2] = {{}}; }}\n"
    assert outcomes(tmp_path, {"t.cuh": text}, **DUPLICATED) == [outcome]


def test_c_sees_no_change_of_linkage(tmp_path):
    files = {
        "t.h": "#pragma once\n#include <cuda_runtime_api.h>\n"
        "static __device__ const int table[] = {1, 2};\n",
        "a.c": '#include "t.h"\nint a(int i) { return table[i]; }\n',
        "b.c": '#include "t.h"\nint main(int i, char** v) { return table[i]; }\n',
    }
    assert not projects.apply(projects.write(tmp_path, files), **DUPLICATED).remaining.findings
    headers = toolchain.toolkit_folder(NVCC, "cuda_runtime_api.h")
    toolchain.run("gcc", "-isystem", headers, "a.c", "b.c", "-o", "main", cwd=tmp_path)


MEMBERS = """\
struct P { int a, b; __host__ __device__ constexpr int f(int i) const { return a + i; } };
struct S {
  static constexpr int indexed[3] = {1, 2, 3}; // expect: host-only-constant no-fix
  static constexpr int read[3] = {1, 2, 3};
  static constexpr P called{1, 2}; // expect: host-only-constant no-fix
  static constexpr P field{1, 2};
  static const int declared[3]; // expect: host-only-constant no-fix
  static constexpr int looped[2] = {1, 2}; // expect: host-only-constant no-fix
  static constexpr int on_host[2] = {1, 2};
  static int get(int i) { return on_host[i]; }
};
template <class T> struct U {
  static constexpr T own[2] = {1, 2}; // expect: host-only-constant no-fix
  __device__ static T get(int i) { return own[i]; }
};
struct Row { int v[2]; };
constexpr Row make() { return {{1, 2}}; }
#define TABLE static constexpr
struct V {
  static constexpr auto made = make(); // expect: host-only-constant no-fix
  TABLE int by_macro[2] = {1, 2}; // expect: host-only-constant no-fix
  static constexpr int operand[2] = {1, 2}; // expect: host-only-constant no-fix
  static constexpr int by_object[2] = {1, 2}; // expect: host-only-constant no-fix
  static constexpr int by_parameter[2] = {1, 2}; // expect: host-only-constant no-fix
  static constexpr int by_alias[2] = {1, 2}; // expect: host-only-constant no-fix
};
struct Unused { static constexpr int by_parameter[2] = {1, 2}; };
using W = V;
template <class T> __device__ int pick(int i) { return T::by_parameter[i]; }
__global__ void k(int* o, int i, V v) {
  o[5] = v.by_object[i];
  o[6] = pick<W>(i);
  o[7] = W::by_alias[i];
  o[0] = S::indexed[i];
  o[8] = S::read[1];
  o[9] = i * V::operand[1];
  o[10] = V::made.v[i];
  o[11] = V::by_macro[i];
  o[1] = S::field.a + U<int>::get(i);
  o[2] = S::called.f(i);
  o[3] = S::declared[i];
  for (int v : S::looped) o[4] += v;
}
"""


def test_member_tables_are_those_that_nvcc_rejects(tmp_path):
    report = projects.assert_findings(projects.write(tmp_path, {"a.cu": MEMBERS}), **HOST_ONLY)
    _, printed = toolchain.attempt(NVCC, "-ptx", "a.cu", cwd=tmp_path)
    assert printed.count("is undefined in device code") == len(report.findings)
    assert all(f'::{f.symbol.split("::")[1]}" is undefined' in printed for f in report.findings)


@pytest.mark.parametrize(("more", "found"), [("", []), ("add_library(k rtc/k.cu)", ["safe"])])
def test_a_source_that_the_build_only_embeds(tmp_path, more, found):
    files = {
        "CMakeLists.txt": 'function(embed f)\nfile(READ "${f}" S)\nendfunction()\n'
        f"embed(rtc/k.cu)\n{more}",
        "rtc/k.cu": "constexpr int t[] = {1, 2};\n__global__ void k(int* o) { *o = t[*o]; }\n",
        "jit.cpp": "void make(const char* text) { nvrtcCreateProgram(0, text, 0, 0, 0, 0); }\n",
    }
    assert outcomes(tmp_path, files, **HOST_ONLY) == found


ENTRY = "#include <cuda_runtime_api.h>\nstruct Entry { operator const void*() const; };\n"
PREFER = "cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1)"
BY_TEMPLATE = (
    f"template <class K> static void f(K k) {{ {PREFER}; }}\n"
    "void g(void (*k)()) { f(k); f(nullptr); f(Entry{}); }"
)


@pytest.mark.parametrize(
    "code",
    [
        BY_TEMPLATE,
        f"void f(\n#ifndef BOXED\nvoid (*k)()\n#else\nEntry k\n#endif\n) {{ {PREFER}; }}",
        "struct S {\n#ifndef BOXED\nvoid (*k)();\n#else\nEntry k;\n#endif\n};\n"
        "void f(S s) { cudaFuncSetCacheConfig(s.k, cudaFuncCachePreferL1); }",
        "typedef void (*F)();\n#ifndef BOXED\n#define K F\n#else\n#define K Entry\n#endif\n"
        f"void f(K k) {{ {PREFER}; }}",
        f"#define TUNE() {PREFER}\nvoid f(void (*k)()) {{ TUNE(); }}\nvoid g(Entry k) {{ TUNE(); }}",
        "#ifndef BOXED\nusing K = void (*)();\n#else\nusing K = Entry;\n#endif\n"
        f"void f(K k) {{ {PREFER}; }}",
    ],
)
def test_a_cast_suits_every_caller_and_arm(tmp_path, code):
    projects.write(tmp_path, {"a.cpp": f"{ENTRY}{code}\n"})
    assert projects.apply(tmp_path, select=["uncast-kernel-pointer"]).fixed
    with_gxx(tmp_path, "a.cpp")
    with_gxx(tmp_path, "a.cpp", "-DBOXED")


def test_a_c_cast_is_unsafe_where_the_build_warns(tmp_path):
    files = {
        "a.cpp": ENTRY + BY_TEMPLATE,
        "CMakeLists.txt": "add_compile_options(-Wold-style-cast)",
    }
    assert outcomes(tmp_path, files, select=["uncast-kernel-pointer"]) == ["unsafe"]


RESET = """\
#ifdef __CUDACC__
#define ON_GPU 1
#else
#define __host__
#define __device__
#endif
#if {declared}
template <class T> static __global__ void clear(T* cell) {{ *cell = 0; }}
#endif
template <class T> __host__ __device__ void reset(T* cell) {{
#if {declared}
#if !defined(__CUDA_ARCH__)
  clear<T><<<1, 1>>>(cell);
#endif
#endif
}}
void run(int* cell) {{ reset(cell); }}
"""
DROPPED = {"select": ["dropped-kernel-instantiation"]}


@pytest.mark.parametrize("declared", ["defined(__NVCC__)", "ON_GPU"])
def test_a_kernel_is_named_for_its_compiler_alone(tmp_path, declared):
    projects.write(tmp_path, {"a.cu": RESET.format(declared=declared)})
    assert projects.apply(tmp_path, **DROPPED).fixed
    toolchain.run("g++", "-fsyntax-only", "-x", "c++", "a.cu", cwd=tmp_path)
    toolchain.run(NVCC, "-ptx", "a.cu", cwd=tmp_path)
    assert "clear" in (tmp_path / "a.ptx").read_text()


@pytest.mark.parametrize("declared", ["!defined(__CUDACC_RTC__)", "!defined(_WIN32)"])
def test_a_kernel_that_another_platform_lacks(tmp_path, declared):
    assert outcomes(tmp_path, {"a.cu": RESET.format(declared=declared)}, **DROPPED) == ["unsafe"]


def test_a_support_header_has_to_be_installed_too(tmp_path):
    files = {
        "CMakeLists.txt": "install(DIRECTORY include/ DESTINATION include)",
        "cccl-fix.toml": 'support-header = "src/linkage.h"\n',
        "include/t.cuh": "namespace n { __device__ const int t[] = {1, 2}; }\n",
    }
    assert outcomes(tmp_path, files, **DUPLICATED) == ["unsafe"]


def test_the_helper_of_a_private_source_is_private(tmp_path):
    files = {
        "include/lib/api.h": "#pragma once\nint link_all();\n",
        "src/link.cpp": "#include <lib/api.h>\n#include <nvJitLink.h>\n",
    }
    projects.apply(projects.write(tmp_path, files), select=["versioned-inline-wrapper"])
    assert [name.split("/")[0] for name in projects.snapshot(tmp_path).keys() - files] == ["src"]
