"""When hiding is unsafe, or not offered."""

import pytest

from tests import projects

POINTER = "// expect: exposed-kernel-pointer"
KERNEL = "// expect: exposed-kernel"
CACHE = "// expect: exposed-launch-cache unsafe"
TUNE = "cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1);"
CONFIGURE = "static bool done; {}\nif (!done) {{ cudaFuncSetCacheConfig(tile<T>, cudaFuncCachePreferL1); done = true; }}"

HAZARDS = {
    "counter": (
        "static `n`",
        {"a.h": f"template <class K> void f(K k) {{ static int n; ++n; {TUNE} }} {POINTER} unsafe"},
    ),
    "registry": (
        "static `r`",
        {
            "a.h": f"template <class K> void f(K k) {{ static R* const r = new R; {TUNE} }} {POINTER} unsafe"
        },
    ),
    "deduced pointer": (
        "static `r`",
        {
            "a.h": f"template <class K> void f(K k) {{ static const auto r = make(); {TUNE} }} {POINTER} unsafe"
        },
    ),
    "thread local": (
        "static `n`",
        {
            "a.h": f"template <class K> void f(K k) {{ thread_local int n; {TUNE} }} {POINTER} unsafe"
        },
    ),
    "in a lambda": (
        "static `n`",
        {
            "a.h": f"template <class K> void f(K k) {{ [] {{ static int n; }}(); {TUNE} }} {POINTER} unsafe"
        },
    ),
    "compiled into a library": (
        "without a definition",
        {
            "a.h": f"void f(const void* k); {POINTER} unsafe",
            "a.cu": f'#include "a.h"\nvoid f(const void* k) {{ {TUNE} }}',
        },
    ),
    "template in a library": (
        "without a definition",
        {
            "a.h": f"template <class T> __global__ void k(T*); {KERNEL} unsafe",
            "a.cu": '#include "a.h"\ntemplate <class T> __global__ void k(T*) {}\ntemplate __global__ void k<int>(int*);',
        },
    ),
    "declared in another source": (
        "without a definition",
        {
            "a.cu": f"__global__ void k(int*); {KERNEL} unsafe",
            "b.cu": "__global__ void k(int* p) {}",
        },
    ),
    "extern C": ('extern "C"', {"a.cu": f'extern "C" __global__ void k() {{}} {KERNEL} unsafe'}),
    "extern C block": (
        'extern "C"',
        {"a.cu": f'extern "C" {{\n__global__ void k() {{}} {KERNEL} unsafe\n}}'},
    ),
    "dlsym": (
        "dlsym",
        {
            "a.cu": f"__global__ void fill() {{}} {KERNEL} unsafe",
            "b.cpp": 'void* f(void* h) { return dlsym(h, "_Z4fillv"); }',
        },
    ),
    "address in a type": (
        "part of a type",
        {
            "a.h": f"inline void f(const void* k) {{ {TUNE} }} {POINTER} unsafe\ntemplate <auto> struct Tag {{}};\nstruct S {{ Tag<&f> tag; }};"
        },
    ),
    "unknown macro": (
        "`DEP_API`",
        {"a.h": f"template <class K> DEP_API void f(K k) {{ {TUNE} }} {POINTER} unsafe"},
    ),
    "under jit": (
        "NVRTC",
        {
            "cccl-fix.toml": "support-header = 'support.h'",
            "jit/a.cuh": '#include "../b.cuh"',
            "b.cuh": f"template <class T> __global__ void k(T) {{}} {KERNEL} unsafe",
        },
    ),
    "included from a string": (
        "NVRTC",
        {
            "cccl-fix.toml": "support-header = 'support.h'",
            "a.cpp": 'auto s = R"(#include <lib/b.cuh>)";',
            "lib/b.cuh": f"template <class T> __global__ void k(T) {{}} {KERNEL} unsafe",
        },
    ),
    "cache that stays shared": (
        "",
        {
            "a.cuh": f"template <class T> __global__ void tile(T) {{}} {KERNEL} unsafe\n"
            f"template <class T> void f() {{ static int calls; ++calls;\n{CONFIGURE.format(f'{CACHE} unsafe')} }}"
        },
    ),
    "getter that stays shared": (
        "",
        {
            "a.cuh": "template <class T> static __global__ void own(T) {}\n"
            f"template <class T> auto get() {{ static int n; ++n; return own<T>; }} {POINTER} unsafe\n"
            f"template <class K> void use(K k) {{ {TUNE} }} {POINTER} unsafe\n"
            "inline void both() { use(get<int>()); } // expect: exposed-launch-cache unsafe"
        },
    ),
}
VETOES = {
    "exported": {
        "a.h": f'template <class K> __attribute__((visibility("default"))) void f(K k) {{ {TUNE} }} {POINTER} no-fix'
    },
    "exported in some builds": {
        "a.h": '#ifdef SHARED\n#define API [[gnu::visibility("default")]]\n#else\n#define API\n#endif\n'
        f"template <class K> API void f(K k) {{ {TUNE} }} {POINTER} no-fix"
    },
    "extern template": {
        "a.h": f"template <class K> void f(K k) {{ {TUNE} }} {POINTER} no-fix\n"
        "#define DECLARE(type) extern template void f<type>(type);\nDECLARE(const void*)"
    },
    "extern template class": {
        "a.h": f"template <class K> struct S {{ void f(K k) {{ {TUNE} }} }}; {POINTER} no-fix\nextern template struct S<const void*>;"
    },
    "lambda": {"a.h": f"inline constexpr auto f = [](auto k) {{ {TUNE} }}; {POINTER} no-fix"},
}
HARMLESS = {
    "constant statics": f'template <class K> void f(K k) {{ static const char* const s = "x"; static constexpr int n = 1; {TUNE} }} {POINTER}',
    "a namesake in a lookup": f"namespace lib {{ template <class T> __global__ void fill(T) {{}} }} {KERNEL}\n"
    'inline void* f(void* h) { return dlsym(h, "_ZN5other4fillEv"); }',
    "a namesake in a type": f"namespace lib {{ template <class T> __global__ void Kernel(T) {{}} }} {KERNEL}\n"
    "template <class> struct Box {};\nstruct S { using Kernel = int; Box<Kernel> box; };",
    "hidden except on Windows": '#ifdef _WIN32\n#define LOCAL\n#else\n#define LOCAL __attribute__((visibility("hidden")))\n#endif\n'
    f"template <class K> LOCAL void f(K k) {{ {TUNE} }}",
    "hidden only on request": '#ifdef WANT\n#define LOCAL __attribute__((visibility("hidden")))\n#else\n#define LOCAL\n#endif\n'
    f"template <class K> LOCAL void f(K k) {{ {TUNE} }} {POINTER}",
}


@pytest.mark.parametrize(("reason", "files"), HAZARDS.values(), ids=HAZARDS)
def test_a_hazard_makes_the_fix_unsafe(reason, files, tmp_path):
    report = projects.assert_findings(projects.write(tmp_path, files))
    assert all(reason in " ".join(finding.fix.hazards) for finding in report.findings)
    assert projects.apply(tmp_path).changes == ()
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean


@pytest.mark.parametrize("files", VETOES.values(), ids=VETOES)
def test_what_is_meant_to_be_linked_gets_no_fix(files, tmp_path):
    report = projects.assert_findings(projects.write(tmp_path, files))
    assert report.findings[0].no_fix_reason


@pytest.mark.parametrize("header", HARMLESS.values(), ids=HARMLESS)
def test_what_only_looks_like_a_hazard(header, tmp_path):
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": header}))


@pytest.mark.parametrize("options", [{"select": ("exposed-kernel",)}, {"exclude": ("run.cuh",)}])
def test_a_kernel_is_not_hidden_without_its_cache(options, tmp_path):
    files = {
        "tile.cuh": "template <class T> __global__ void tile(T) {}",
        "run.cuh": f'#include "tile.cuh"\ntemplate <class T> void run() {{ {CONFIGURE.format("")} }}',
    }
    (finding,) = projects.check(projects.write(tmp_path, files), **options).findings
    assert "partner `run::done`" in finding.fix.hazards[0]
    kernel, cache = sorted(projects.check(tmp_path).findings, key=lambda f: f.rule)
    assert (kernel.partners, cache.partners) == ((cache.fingerprint,), (kernel.fingerprint,))
