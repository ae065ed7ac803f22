import re

import pytest

from tests import projects, toolchain

HEADER = "include/lib/lib.cuh"
USE = "#include <lib/lib.cuh>\n"

WRAPPERS = """
    #pragma once
    #include <cuda_runtime.h>
    #define LIB_PUT(symbol, value) cudaMemcpyToSymbolAsync(symbol, &value, sizeof value)
    namespace lib {
    inline int put(const float& symbol, float v) { return LIB_PUT(symbol, v); } // expect: exposed-device-symbol
    template <class T, int N> int fill(T (&table)[N], const T* from) { // expect: exposed-device-symbol
      return cudaMemcpyToSymbol(table, from, sizeof table);
    }
    static inline int size_of(size_t* size, const void* symbol) { return cudaGetSymbolSize(size, symbol); }
    template <class T> int measure(size_t* size, T& symbol) { // expect: exposed-device-symbol
      const void* address = &symbol;
      return size_of(size, address);
    }
    struct Handle {
      const void* symbol;
      int read(void* to) const { return cudaMemcpyFromSymbol(to, symbol, 4); } // expect: exposed-device-symbol
    };
    }
    """

HARMLESS_WRAPPERS = {
    "hidden": '__attribute__((visibility("hidden"))) inline void f(const int& s) '
    "{ cudaMemcpyToSymbol(s, 0, 4); }",
    "internal": "namespace { template <class T> void f(T& s) { cudaMemcpyToSymbol(s, 0, 4); } }",
    "its own symbol": "extern __constant__ int s; inline void f(const int& v) "
    "{ cudaMemcpyToSymbol(s, &v, 4); }",
    "the destination": "extern __device__ int s; inline void f(void* to) "
    "{ cudaMemcpyFromSymbol(to, s, 4); }",
    "a member of that name": "template <class M> void f(M& m, int& s) { m.cudaGetSymbolSize(0, s); }",
}

VARIABLE = """
    #pragma once
    #include <cuda_runtime.h>
    static __constant__ int gain;
    static __global__ void apply(int* item) { *item *= gain; }
    """
STATIC_SETTER = "static inline void set(int v) { cudaMemcpyToSymbol(gain, &v, 4); }"
SETTER = STATIC_SETTER.removeprefix("static ")
LAUNCHER = "inline void run() { apply<<<1, 1>>>(nullptr); }"
SETS_AND_RUNS = USE + "void %s() { set(1); apply<<<1, 1>>>(nullptr); }"
ONLY_RUNS = USE + "void b() { apply<<<1, 1>>>(nullptr); }"
UNSAFE = " // expect: per-source-device-symbol unsafe\n"
NO_FIX = " // expect: per-source-device-symbol no-fix\n"

COPIES = {
    "setter": {HEADER: VARIABLE + SETTER + UNSAFE},
    "launcher": {HEADER: VARIABLE + STATIC_SETTER + "\n" + LAUNCHER + UNSAFE},
    "caller": {HEADER: VARIABLE + STATIC_SETTER + "\ninline void reset() { set(0); }" + UNSAFE},
    "through a wrapper": {
        HEADER: VARIABLE
        + "template <class T> static void put(T& s) { cudaMemcpyToSymbol(s, 0, 4); }\n"
        "inline void reset() { put(gain); }" + UNSAFE
    },
    "member": {HEADER: VARIABLE + "struct S { " + SETTER + " };" + NO_FIX},
    "reader that never sets": {
        HEADER: VARIABLE + SETTER + NO_FIX,
        "a.cu": SETS_AND_RUNS % "a",
        "b.cu": ONLY_RUNS,
    },
    "static setter in another source": {
        HEADER: VARIABLE + STATIC_SETTER,
        "a.cu": SETS_AND_RUNS % "a",
        "b.cu": ONLY_RUNS + NO_FIX,
    },
    "not static": {
        HEADER: "__constant__ int gain; // expect: definition-in-header unsafe\n" + SETTER + UNSAFE
    },
    "quiet: one copy under RDC": {HEADER: "inline __constant__ int gain;\n" + SETTER},
    "quiet: all static": {
        HEADER: VARIABLE + STATIC_SETTER,
        "a.cu": SETS_AND_RUNS % "a",
        "b.cu": SETS_AND_RUNS % "b",
    },
    "quiet: one source": {"src/a.cuh": VARIABLE + SETTER, "src/a.cu": '#include "a.cuh"'},
    "quiet: in a source": {"a.cu": VARIABLE + SETTER},
    "quiet: extern": {HEADER: "extern __constant__ int gain;\n" + SETTER},
    "quiet: a table that keeps its value": {
        HEADER: "static __constant__ int table[] = {1};\n"
        "inline void find(void** at) { cudaGetSymbolAddress(at, table); }"
    },
    "quiet: a default value": {
        HEADER: VARIABLE.replace("gain;\n", "gain = 1;\n", 1) + STATIC_SETTER,
        "a.cu": SETS_AND_RUNS % "a",
        "b.cu": ONLY_RUNS,
    },
    "quiet: separate programs": {
        HEADER: VARIABLE + STATIC_SETTER,
        "a.cu": SETS_AND_RUNS % "a" + "\nint main() {}",
        "b.cu": ONLY_RUNS + "\nint main() {}",
    },
}

BUFFER = "#pragma once\nstatic __device__ int buffer[4] = {1};\n"
READER = "template <class T> __global__ void fetch(T* to) { *to = buffer[0]; }"
OWN_READER = "static __global__ void fetch(int* to) { *to = buffer[0]; }\n"
OWN_WRITER = "static __global__ void stash(int v) { buffer[0] = v; }\n"

WRITES = {
    "assignment": ("", "buffer[i] = 1;"),
    "increment": ("", "++buffer[i];"),
    "atomic": ("", "atomicAdd(&buffer[i], 1);"),
    "atomic on a sum": ("", "atomicAdd(buffer + i, 1);"),
    "pointer": ("", "int* p = buffer; p[i] = 1;"),
    "assigned pointer": ("", "int* p; p = buffer; p[i] = 1;"),
    "reference": ("", "auto& item = buffer[i]; item = 1;"),
    "loop": ("", "for (int& item : buffer) item = i;"),
    "out-parameter": ("static __device__ void set(int& to) { to = 1; }", "set(buffer[i]);"),
    "accessor": ("static __device__ int& at(int i) { return buffer[i]; }", "at(i) = 1;"),
    "unknown function": ("", "dependency::fill(buffer, i);"),
}
READS = {
    "subscript": ("", "*o = buffer[i];"),
    "by value": ("static __device__ int twice(int v) { return 2 * v; }", "*o = twice(buffer[i]);"),
    "to an unknown function": ("", "*o = __popc(buffer[i]);"),
    "pointer to const": ("", "const int* p = buffer + 1; *o = p[i];"),
    "parameter": ("static __device__ int at(const int* p) { return *p; }", "*o = at(buffer);"),
    "cached load": ("", "*o = __ldg(&buffer[i]);"),
    "loop": ("", "for (const int& item : buffer) *o += item;"),
}
IN_KERNELS = {
    "through a device function": "#pragma once\nnamespace { __device__ int buffer; }\n"
    "inline __device__ void put(int v) { buffer = v; }\n"
    "template <class T> __global__ void stash(T v) { put(v); }"
    + UNSAFE
    + "static __global__ void fetch(int* to) { *to = buffer; }",
    "launchers": BUFFER
    + OWN_READER
    + OWN_WRITER
    + "inline void put() { stash<<<1, 1>>>(1); }"
    + UNSAFE
    + "static void get(int* to) { fetch<<<1, 1>>>(to); }",
    "a setter on the host": BUFFER
    + READER
    + UNSAFE
    + "static void set(int v) { cudaMemcpyToSymbol(buffer, &v, 4); }",
    "managed": "static __managed__ int buffer[1] = {1};\n"
    + OWN_READER
    + "inline void set(int v) { buffer[0] = v; }"
    + UNSAFE,
    "a macro for the space": "#define ON_DEVICE static __device__\nON_DEVICE __align__(8) int buffer[4];\n"
    + OWN_WRITER
    + READER
    + UNSAFE,
    "quiet: one launcher for both": BUFFER
    + OWN_READER
    + OWN_WRITER
    + "inline void relay(int* to) { stash<<<1, 1>>>(1); fetch<<<1, 1>>>(to); }",
    "quiet: one launcher for two templates": BUFFER
    + READER
    + "\ntemplate <class T> __global__ void stash(T v) { buffer[0] = v; }\n"
    "inline void relay(int* to) { stash<<<1, 1>>>(1); fetch<<<1, 1>>>(to); }",
    "one launcher for a template and a static kernel": BUFFER
    + OWN_WRITER
    + READER
    + UNSAFE
    + "inline void relay(int* to) { stash<<<1, 1>>>(1); fetch<<<1, 1>>>(to); }",
    "quiet: scratch space": BUFFER
    + "template <class T> __global__ void last(T* to) { *to = atomicAdd(buffer, 1); }",
    "quiet: all static": BUFFER + OWN_WRITER + READER.replace("__global__", "static __global__"),
    "quiet: one copy under RDC": "inline __device__ int buffer[4];\n" + OWN_WRITER + READER,
}
ON_DEVICE = "static __device__ int buffer[4];"
FILL = "buffer[0] = 1;"
USE_IT = "*o = buffer[0];"
STEP = "*o = buffer[0] = buffer[0] * 3;"
SET_IT = "cudaMemcpyToSymbol(buffer, o, 4);"
READ_BACK = "cudaMemcpyFromSymbol(o, buffer, 4);"
FIND = (
    "template <class T> static void* find(T& s) { void* p; cudaGetSymbolAddress(&p, s); return p; }"
)
GET = "template <class T> static void get(int* o, T& s) { cudaMemcpyFromSymbol(o, s, 4); }"


def source(name, on_device="", on_host="", mark="\n"):
    """On one line, which the mark is for."""
    kernel = f"static __global__ void {name}_k(int* o) {{ {on_device} }}"
    return f"{USE}{kernel} void {name}(int* o) {{ {on_host} {name}_k<<<1, 1>>>(o); }}{mark}"


def two_sources(first, second, mark=NO_FIX, declared=ON_DEVICE):
    return {HEADER: declared, "a.cu": source("a", *first), "b.cu": source("b", *second, mark=mark)}


UNSET = {
    "filled by a kernel": two_sources([FILL], [USE_IT]),
    "filled through a pointer": two_sources(["dep::fill(buffer);"], [USE_IT]),
    "starts as zero": two_sources([FILL], [USE_IT], declared=ON_DEVICE.replace(";", " = {0};")),
    "read back beside the kernel": two_sources(["", SET_IT], [USE_IT, READ_BACK]),
    "only read back": two_sources(["atomicAdd(buffer, 1);"], ["", READ_BACK]),
    "read back by a wrapper": two_sources(
        [FILL], ["", "get(o, buffer);"], declared=ON_DEVICE + GET
    ),
    "updated": two_sources(["", SET_IT], ["*o = buffer[0]++;"]),
    "a generator's state": two_sources(
        ["curand_init(1, 0, 0, &buffer[0]);"], ["*o = curand(&buffer[0]);"]
    ),
    "seeded and used by one": two_sources([FILL + STEP], [STEP]),
    "advanced in a copy": two_sources([STEP, SET_IT], ["int s = buffer[0]; buffer[0] = s * 3;"]),
    "advanced by a library": two_sources(
        ["curand_init(1, 0, 0, &buffer[0]); *o = curand(&buffer[0]);"], ["*o = curand(&buffer[0]);"]
    ),
    "quiet: each seeds its own": two_sources([FILL + STEP], [FILL + STEP], ""),
    "managed": two_sources([FILL], ["", USE_IT], declared="static __managed__ int buffer[4];"),
    "quiet: each fills its own": two_sources([FILL + USE_IT], [FILL + USE_IT], ""),
    "quiet: each counts for itself": two_sources(
        ["++buffer[0];", SET_IT + READ_BACK], ["++buffer[0];", READ_BACK], ""
    ),
    "quiet: set through its address": two_sources(
        [USE_IT, SET_IT], [USE_IT, "cudaMemset(find(buffer), 0, 4);"], "", ON_DEVICE + FIND
    ),
    "quiet: only its size is asked": two_sources([FILL], ["", "cudaGetSymbolSize(0, buffer);"], ""),
    "quiet: a default value": two_sources([FILL], [USE_IT], "", BUFFER),
}
ONLY_COPIES = {"select": ("per-source-device-symbol",)}


def test_wrappers_are_found(tmp_path):
    projects.assert_findings(projects.write(tmp_path, {HEADER: WRAPPERS}))


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_no_wrapper_is_exported_afterwards(nvcc, tmp_path):
    source = """__constant__ float row[1];
        int use(float* v, size_t* size) {
          return lib::put(row[0], 1) + lib::fill(row, v) + lib::measure(size, row) + lib::Handle{row}.read(v);
        }"""
    projects.apply(projects.write(tmp_path, {HEADER: WRAPPERS, "a.cu": USE + source}))
    toolchain.cuda(nvcc, "-Iinclude", "-shared", "a.cu", "-o", "a.so", cwd=tmp_path)
    exported = toolchain.exports(tmp_path / "a.so")
    assert any(name.startswith("use(") for name in exported)
    assert not [name for name in exported if "lib::" in name]


@pytest.mark.parametrize("code", HARMLESS_WRAPPERS.values(), ids=HARMLESS_WRAPPERS)
def test_what_takes_no_symbol_to_another_library_is_not_reported(code, tmp_path):
    assert projects.check(projects.write(tmp_path, {HEADER: code})).findings == ()


def test_a_lambda_that_std_runs_needs_static(tmp_path):
    code = """template <class T> void put(T& s, std::once_flag& once) {
        std::call_once(once, [&] { cudaMemcpyToSymbol(s, 0, 4); }); }"""
    projects.apply(projects.write(tmp_path, {HEADER: code}))
    assert "static void put" in (tmp_path / HEADER).read_text()


@pytest.mark.parametrize("files", COPIES.values(), ids=COPIES)
def test_copies_of_a_variable(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files))


@pytest.mark.parametrize("files", UNSET.values(), ids=UNSET)
def test_a_source_reads_what_only_another_writes(files, tmp_path):
    projects.assert_findings(projects.write(tmp_path, files), **ONLY_COPIES)


def test_static_goes_along_the_whole_chain(tmp_path):
    chain = f"""{SETTER}
    inline __device__ int read() {{ return gain; }}
    template <class T> void step(T v) {{ set(v); }}
    {LAUNCHER}
    inline int unrelated() {{ return 0; }}
    """
    projects.write(tmp_path, {HEADER: VARIABLE + chain})
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    lines = (tmp_path / HEADER).read_text().splitlines()
    assert [line for line in lines if "(" in line and "static" not in line] == [
        "inline int unrelated() { return 0; }"
    ]


def with_kernel(helper, statements, expectation):
    kernel = f"static __global__ void work(int i, int* o) {{ {statements} }}"
    return {HEADER: f"{BUFFER}{helper}\n{kernel}\n{READER}{expectation}"}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_kernel_template_reads_what_another_kernel_writes(write, tmp_path):
    projects.assert_findings(projects.write(tmp_path, with_kernel(*write, UNSAFE)), **ONLY_COPIES)


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_table_that_kernels_only_read_is_no_fault(read, tmp_path):
    report = projects.check(projects.write(tmp_path, with_kernel(*read, "")), **ONLY_COPIES)
    assert report.is_clean


@pytest.mark.parametrize("code", IN_KERNELS.values(), ids=IN_KERNELS)
def test_variables_that_kernels_share(code, tmp_path):
    projects.assert_findings(projects.write(tmp_path, {HEADER: code}), **ONLY_COPIES)


@pytest.mark.parametrize("nvcc", toolchain.compilers())
def test_kernels_become_static_only_together_with_their_launchers(nvcc, tmp_path):
    code = f"""{BUFFER}{READER}
    template <class T> __global__ void stash(T v) {{ buffer[0] = v; }}
    inline void put() {{ stash<<<1, 1>>>(1); }}
    """
    source = '#include "lib.cuh"\nvoid %s(int* to) { put(); fetch<<<1, 1>>>(to); }'
    projects.write(tmp_path, {"lib.cuh": code, "a.cu": source % "a", "b.cu": source % "b"})
    assert not projects.apply(tmp_path).remaining.is_clean
    assert "static __global__" not in (tmp_path / "lib.cuh").read_text()
    assert projects.apply(tmp_path, unsafe=True).remaining.is_clean
    toolchain.cuda(nvcc, "-c", "a.cu", cwd=tmp_path)
    symbols = toolchain.run("nm", "-C", "a.o", cwd=tmp_path).splitlines()
    own = [line for line in symbols if re.search(r" (void )?(stash|fetch|put)\b", line)]
    assert {line.split()[1] for line in own} == {"t"}
