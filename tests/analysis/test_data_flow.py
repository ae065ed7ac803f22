"""What the data flow concludes where it has to judge: handles, flags, memos, guesses and escapes."""

import pytest

from tests import projects

HEADER = "include/lib/lib.cuh"
KERNELS = """
static __global__ void first(int*) {}
static __global__ void second(int*) {}
static __global__ void other_type(float*) {}
"""
ONCE = """
template <class K> static void configure(K kernel) {
  static bool done = false;%s
  if (!done) cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
  done = true;
}
"""
FLAG = " // expect: exposed-launch-cache no-fix"


def assert_findings(root, code, **files):
    projects.assert_findings(projects.write(root, {HEADER: code, **files}))


@pytest.mark.parametrize(
    "set_up",
    [
        "cudaKernel_t h; cudaGetKernel(&h, fill<T>); cudaKernelSetAttributeForDevice(h, a, 1, 0);",
        "CUfunction h; cudaGetFuncBySymbol(&h, (void*) fill<T>); cuFuncSetAttribute(h, a, 1);",
        "CUkernel h; cudaGetKernel(&h, fill<T>); cuKernelSetAttribute(a, 1, h, 0);",
    ],
)
def test_a_flag_guards_a_set_up_through_a_handle(set_up, tmp_path):
    code = f"""
        template <class T> __global__ void fill(T*) {{}} // expect: exposed-kernel
        template <class T> void run(T* data) {{
          static bool done = false; // expect: exposed-launch-cache
          if (!done) {{ {set_up} done = true; }}
          fill<T><<<1, 1>>>(data);
        }}
        """
    assert_findings(tmp_path, code)


def test_a_function_that_takes_a_handle_is_the_same_in_every_library(tmp_path):
    assert_findings(tmp_path, "inline void tune(CUfunction f) { cuFuncSetAttribute(f, a, 1); }")


@pytest.mark.parametrize(("kernel", "expectation"), [("second", FLAG), ("other_type", "")])
def test_one_flag_serves_all_kernels_of_one_type(kernel, expectation, tmp_path):
    use = f"static void set_up() {{ configure(first); configure({kernel}); }}"
    assert_findings(tmp_path, KERNELS + ONCE % expectation + use)


def test_a_flag_for_each_kernel_is_no_fault(tmp_path):
    code = """
        template <auto Kernel> static void configure() {
          static bool done = false;
          if (!done) cudaFuncSetAttribute(Kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 1);
          done = true;
        }
        static void set_up() { configure<first>(); configure<second>(); }
        """
    assert_findings(tmp_path, KERNELS + code)


@pytest.mark.parametrize(
    ("state", "is_cache"),
    [
        ("static int n = 0; if (!n) cudaDeviceGetAttribute(&n, a, 0); return n;", False),
        ("static int n = 0; int before = n; if (!n) n = 1; return before;", True),
    ],
    ids=["memo", "flag"],
)
def test_a_memo_gives_every_call_the_same_answer_and_a_flag_does_not(state, is_cache, tmp_path):
    code = f"""
        inline int ask() {{ {state} }}
        template <class T> __global__ void fill(T*) {{}}
        template <class T> void run(T* data) {{
          if (ask() < 1) cudaFuncSetAttribute(fill<T>, a, 1);
          fill<T><<<1, 1>>>(data);
        }}
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert ("ask::n" in {finding.symbol for finding in report.findings}) == is_cache


GUESS = """
#pragma once
struct Launcher { template <class K> static void run(K k) { k<<<1, 1>>>(); } };
struct Printer { template <class K> static void run(K) {} };
template <class P, class K> void via(K k) { P::run(k); }
"""
USER = '#include "via.cuh"\nstatic __global__ void k() {}\nvoid use() { via<%s>(k); }\n'


@pytest.mark.parametrize(
    ("policy", "headers", "is_reported"),
    [("Launcher", None, True), ("Printer", None, False), ("Printer", "", True)],
)
def test_libclang_settles_a_guessed_call(policy, headers, is_reported, tmp_path):
    projects.write(tmp_path, {"src/via.cuh": GUESS, "src/use.cu": USER % policy})
    report = projects.check(tmp_path, cuda_headers=headers)
    assert ("via" in {finding.symbol for finding in report.findings}) == is_reported


def test_no_source_can_clear_a_guess_in_a_public_header(tmp_path):
    user = USER.replace('"via.cuh"', "<lib/lib.cuh>") % "Printer"
    report = projects.check(projects.write(tmp_path, {HEADER: GUESS, "src/use.cu": user}))
    assert "via" in {finding.symbol for finding in report.findings}


def test_a_kernel_that_escapes_inside_a_helper_is_unanalyzed_and_its_fix_unsafe(tmp_path):
    code = """
        template <class T> __global__ void fill(T*) {}
        template <class K> void inner(K k) { dependency::keep(k); }
        template <class K> void outer(K k) { inner(k); }
        template <class T> void run() { outer(fill<T>); }
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert [(entry.line, "`keep`" in entry.reason) for entry in report.unanalyzed] == [(3, True)]
    assert projects.outcomes(report, tmp_path) == {(HEADER, 2, "exposed-kernel", "unsafe")}


def symbols(root, code, **files):
    report = projects.check(projects.write(root, {HEADER: code, **files}))
    return {finding.symbol for finding in report.findings}


@pytest.mark.parametrize(
    ("fields", "is_reported"),
    [
        ("int size; std::vector<Shape> shapes;", False),
        ("std::vector<Box<const void*>> boxes;", True),
        ("dependency::Thing thing;", True),
        ("virtual ~Options();", True),
    ],
)
def test_an_unknown_function_takes_no_kernel_from_what_has_no_room_for_one(
    fields, is_reported, tmp_path
):
    code = f"""
        template <class T> struct Box {{ T value; }};
        struct Shape {{ Box<int> rows; }};
        struct Options {{ {fields} }};
        inline void run(const Options& options) {{ dependency::pick(options)<<<1, 1>>>(); }}
        """
    assert ("run" in symbols(tmp_path, code)) == is_reported


def test_a_kernel_that_a_function_keeps_in_its_caller_s_context_is_its_own(tmp_path):
    code = """
        static __global__ void fill() {}
        template <class C> void cached(C& context) {
          if (!context.caches.last.kernel) context.caches.last.kernel = fill;
          context.caches.last.kernel<<<1, 1>>>();
        }
        template <class C> void given(C& context) { context.caches.last.kernel<<<1, 1>>>(); }
        template <class J> void defaulted(J& job) {
          if (!job.kernel) job.kernel = fill;
          job.kernel<<<1, 1>>>();
        }
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert {f.symbol for f in report.findings if "hands" in f.message} == {"given", "defaulted"}


def test_a_call_is_followed_through_a_member_of_an_alias_of_a_template_parameter(tmp_path):
    code = """
        struct Launcher { template <class K> static void run(K k) { k<<<1, 1>>>(); } };
        template <class P> struct Outer {
          using Policy = P;
          template <class K> void via(K k) { Policy::Inner::run(k); }
        };
        """
    assert symbols(tmp_path, code) == {"Launcher::run", "Outer::via"}


def test_a_lambda_is_read_after_a_pointer_to_member_operator(tmp_path):
    code = """
        template <class K> void run(K k) { auto guard = OnExit{}->*[&]() { k<<<1, 1>>>(); }; }
        """
    assert symbols(tmp_path, code) == {"run"}


def test_a_setting_that_is_read_once_is_no_launch_cache(tmp_path):
    code = """
        static __global__ void fill() {}
        inline void report() {
          static const bool is_verbose = [] { return getenv("VERBOSE") != nullptr; }();
          cudaFuncAttributes attributes;
          if (is_verbose) cudaFuncGetAttributes(&attributes, fill);
        }
        """
    assert symbols(tmp_path, code) == set()


@pytest.mark.parametrize(
    ("statement", "outcome"),
    [
        ("DEP_CHECK(fits);", "safe"),
        ("DEP_CHECK_OR_RETURN(fits);", "unsafe"),
        ("DEP_SKIP_UNLESS(fits);", "unsafe"),
    ],
)
def test_only_an_assertion_is_known_not_to_skip_a_set_up(statement, outcome, tmp_path):
    code = f"""
        template <class T> __global__ void fill(T*) {{}}
        template <class T> static void set_up() {{
          bool fits = dependency::fits();
          {statement}
          cudaFuncSetAttribute(fill<T>, a, 1);
        }}
        """
    report = projects.check(projects.write(tmp_path, {HEADER: code}))
    assert projects.outcomes(report, tmp_path) == {(HEADER, 2, "exposed-kernel", outcome)}


def test_a_kernel_is_followed_through_a_recursive_type_with_many_fields(tmp_path):
    fields = [f"child{number}" for number in range(24)]
    steps = " ".join(f"if (n == {n}) return {field}->find(n);" for n, field in enumerate(fields))
    code = f"""
        struct Node {{
          {" ".join(f"Node* {field};" for field in fields)}
          const void* kernel;
          const void* find(int n) {{ {steps} return kernel; }}
        }};
        inline void tune(Node* tree) {{ cudaFuncSetCacheConfig(tree->find(1), {{}}); }}
        """
    report = projects.check(projects.write(tmp_path, {"a.h": code}))
    assert "tune" in {finding.symbol for finding in report.findings}


@pytest.mark.parametrize(
    "code",
    [
        """struct Job { void* entry; operator const void*() const { return entry; } };
        inline void run(Job job) { cudaLaunchKernel(job, 1, 1, 0, 0, 0); }""",
        """struct Jobs { void** all; void** begin() { return all; } void** end() { return all; } };
        inline void run(Jobs jobs) { for (void* k : jobs) cudaLaunchKernel(k, 1, 1, 0, 0, 0); }""",
        """struct Job {
          Job(void* k, int blocks) { cudaLaunchKernel(k, blocks, 1, 0, 0, 0); }
          Job(void* k) : Job(k, 1) {}
        };
        inline void run(void* k) { Job job(k); }""",
    ],
    ids=["a conversion", "a range loop", "a delegating constructor"],
)
def test_a_kernel_is_followed_through_a_call_that_is_not_written(code, tmp_path):
    assert "run" in symbols(tmp_path, code)


LAUNCH = "cudaLaunchKernel(k, 1, 1, 0, 0, 0)"
UNNAMED = f"""
struct Job {{ Job(void* k, int = 0) {{ {LAUNCH}; }} }};
struct Heir : Job {{ using Job::Job; }};
inline void submit(const Job&) {{}}
struct Queue {{
  void push(void* k) {{ {LAUNCH}; }}
  void operator<<(void* k) {{ {LAUNCH}; }}
  int operator[](void* k) {{ return {LAUNCH}; }}
}};
struct Handle {{ Queue* operator->(); }};
Queue& queue();
"""


@pytest.mark.parametrize(
    ("function", "is_reported"),
    [
        ("void run(void* k) { submit(k); }", True),
        ("void run(void* k) { submit({k, 1}); }", True),
        ("Job run(void* k) { return k; }", True),
        ("void run(void* k) { Heir job(k); }", True),
        ("void run(void* k) { queue() << k; }", True),
        ("void run(Queue& all, void* k) { all[k]; }", True),
        ("void run(Handle all, void* k) { all->push(k); }", True),
        ("void run(void* k) { std::vector<Job> all; all.emplace_back(k); }", True),
        ("void run(Queue& all, void* k) { auto push = &Queue::push; (all.*push)(k); }", True),
        ("void run(const Job& job) { submit(job); }", False),
    ],
)
def test_a_callee_that_is_not_named_is_followed(function, is_reported, tmp_path):
    assert ("run" in symbols(tmp_path, f"{UNNAMED}inline {function}")) == is_reported


@pytest.mark.parametrize(
    "value", [LAUNCH, "cudaFuncGetAttributes(nullptr, k)", "(Queue().push(k), 0)"]
)
def test_a_field_that_starts_by_handing_on_a_kernel_takes_no_attribute(value, tmp_path):
    code = f"{UNNAMED}struct Run {{ void* k; int status = {value}; }};"
    findings = projects.check(projects.write(tmp_path, {HEADER: code})).findings
    (field,) = [finding for finding in findings if finding.symbol == "Run::status"]
    assert "hide the class" in field.no_fix_reason


@pytest.mark.parametrize(
    "table", ["inline auto* hook = &launch;", "inline constexpr Ops hook{launch};"]
)
def test_a_launcher_that_a_variable_starts_with_is_not_clean(table, tmp_path):
    code = f"""
        static void launch(void* k) {{ cudaLaunchKernel(k, 1, 1, 0, 0, 0); }}
        struct Ops {{ void (*start)(void*); }};
        {table}
        """
    (entry,) = projects.check(projects.write(tmp_path, {HEADER: code})).unanalyzed
    assert entry.reason == "cannot follow the calls of `launch` through `hook`"
