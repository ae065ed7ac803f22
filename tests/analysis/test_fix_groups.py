"""What goes with a kernel's set-up, and what has to stay shared."""

import re

import pytest

from tests import projects

KERNEL = "template <class T> static __global__ void tile(T*) {}\n"
SET = "cudaFuncSetAttribute(tile<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);"
ASK = "cudaFuncAttributes found; cudaFuncGetAttributes(&found, tile<int>);"
LAUNCH = "tile<int><<<1, 1, 65536>>>(nullptr);"
CACHE = "// expect: exposed-launch-cache"
POINTER = "// expect: exposed-kernel-pointer"
LOG = """
struct Log {
  static Log& get() { static Log log; return log; }
  bool is_on() const { return level > 0; }
  void note(int value) { lines.push_back(value); }
  int level = 0, last = 0;
  std::vector<int> lines;
};
"""
SHAPES = {
    "a whole sequence": f"inline void run() {{ {SET} {LAUNCH} }}",
    "a launch two calls down": f"""
        inline void go() {{ {LAUNCH} }}
        inline void start() {{ go(); }}
        inline void run() {{ {SET} start(); }}""",
    "halves": f"""
        inline void prepare() {{ {SET} }} {CACHE}
        inline void go() {{ {LAUNCH} }} {CACHE}
        inline void run() {{ prepare(); go(); }}""",
    "a logger that is asked first": f"{LOG} inline void f() {{ if (Log::get().is_on()) {{ {ASK} Log::get().note(found.numRegs); }} }}",
    "a logger of a dependency": f"""
        inline std::shared_ptr<spd::logger> logger;
        inline bool is_usable(int size) {{ return logger->check(size); }}
        static void f(int size) {{ if (!is_usable(size)) return; {ASK} logger->info(found.numRegs); }}""",
    "answers under two tags": f"""
        struct Slot {{ bool is_known; int value; }};
        struct Registers {{}}; struct Devices {{}};
        template <class Tag> Slot& slot() {{ static Slot one; return one; }} {CACHE}
        template <class T> static int registers() {{
          Slot& kept = slot<Registers>();
          if (!kept.is_known) {{ {ASK} kept.value = found.numRegs; kept.is_known = true; }}
          return kept.value;
        }}
        inline void forget() {{ slot<Devices>().is_known = false; }}""",
    "a test of a status in what runs once": f"""
        static int devices() {{ int n; cudaError_t e = cudaGetDeviceCount(&n); if (cudaSuccess != e) return 0; return n; }}
        inline void run() {{ static bool done; if (!done) {{ if (devices()) {{ {SET} }} done = true; }} {LAUNCH} }} {CACHE}""",
    "a logger's field": f"{LOG} inline void f() {{ {ASK} Log::get().last = found.numRegs; }}",
    "a map of answers": f"""
        struct Answers {{
          bool has(int key) const {{ return all.count(key); }}
          void put(int key, int value) {{ all[key] = value; }}
          std::map<int, int> all;
        }};
        inline Answers& answers() {{ static Answers one; return one; }} {CACHE}
        static void f(int key) {{ if (!answers().has(key)) {{ {ASK} answers().put(key, found.numRegs); }} }}""",
    "a flag beside other state": f"""
        struct Context {{ bool is_ready; int handles; }};
        inline Context& context() {{ static Context one; return one; }} {CACHE} unsafe
        static void run() {{ if (!context().is_ready) {{ {SET} context().is_ready = true; }} {LAUNCH} }}""",
    "a predicate that others ask": f"""
        inline bool is_first() {{ static int calls; return ++calls == 1; }} {CACHE} unsafe
        inline void greet() {{ if (is_first()) puts("hello"); }}
        static void run() {{ if (is_first()) {{ {SET} }} {LAUNCH} }}""",
    "a setting": f"""
        template <class T> __global__ void other(T*) {{}} // expect: exposed-kernel unsafe
        inline bool wants_more;
        inline void run() {{ if (wants_more) {{ {SET.replace("tile", "other")} }} other<int><<<1, 1>>>(0); }}""",
    "a named local class": f"""
        inline void run() {{
          struct Once {{ Once() {{ {SET} }} }};
          static Once once; {CACHE}
          {LAUNCH}
        }}""",
    "a member with call_once": f"""
        struct Op {{
          void run() {{
            static std::once_flag once; {CACHE} no-fix
            std::call_once(once, [] {{ {ASK} }});
          }}
        }};""",
    "a launcher whose set-up stays shared": f"""
        inline void go(void (*k)(int*)) {{ k<<<1, 1>>>(0); }} {POINTER} unsafe
        struct Op {{
          void run() {{
            static std::once_flag once; {CACHE} no-fix
            std::call_once(once, [] {{ {SET} }}); {CACHE} unsafe
            go(tile<int>);
          }}
        }};""",
    "ways to configure once": f"""
        template <class T> void tune() {{ {SET} }} {CACHE}
        template <class T> void a() {{ static std::once_flag flag; std::call_once(flag, tune<T>); }} {CACHE}
        template <class T> void b() {{ static bool done; auto f = [&] {{ tune<T>(); done = true; }}; if (!done) f(); }} {CACHE}""",
    "a constructor that configures": f"""
        template <class T> void tune() {{ {SET} }} {CACHE} {CACHE} no-fix
        template <class T> struct Tuned {{ Tuned() {{ tune<T>(); }} }}; {CACHE}
        template <class T> void run() {{ static Tuned<T> once; }} {CACHE}""",
    "a constructor behind make_unique": f"""
        struct Init {{ template <class K> Init(K k) {{ cudaFuncSetCacheConfig(k, 0); }} }}; {POINTER} no-fix
        template <class K> void make(K k) {{ std::make_unique<Init>(k); }} {POINTER}""",
    "an answer through a wrapper's pointer": f"""
        static void ask(cudaFuncAttributes* out) {{ cudaFuncGetAttributes(out, tile<int>); }}
        inline int registers(int device) {{
          static std::map<int, cudaFuncAttributes> all; {CACHE}
          if (!all.count(device)) {{ cudaFuncAttributes found; ask(&found); all.emplace(device, found); }}
          return all[device].numRegs;
        }}""",
    "a logger beside a smart pointer": f"""
        {LOG}
        template <class H> static auto* store(H& handle) {{ return handle.own.get(); }}
        template <class H> static void run(H& handle) {{
          if (!store(handle)->is_ready) {{ {SET} Log::get().note(1); }} {LAUNCH}
        }}""",
    "a launch by the driver's handle": f"""
        static CUfunction handle(const void* k) {{ CUfunction f; cudaGetFuncBySymbol(&f, k); return f; }}
        template <class K> static auto start(K k) {{ return cuLaunchKernel(handle((const void*) k)); }}
        inline int sort() {{ start(tile<int>); return 0; }}
        inline CUfunction tile_handle() {{ return handle((const void*) tile<int>); }} {CACHE}""",
    "a wrapper that supplies the output": f"""
        template <auto f, class... Ts> static auto checked(Ts... all) {{ int out; f(&out, all...); return out; }}
        template <class K> int blocks(K k, int threads) {{ {POINTER}
          return checked<cudaOccupancyMaxActiveBlocksPerMultiprocessor>(k, threads, 0);
        }}""",
    "a kernel in a variant": f"""
        template <class... Ts> struct Either {{}};
        struct Job {{
          using Code = Either<CUfunction, const void*>;
          void go() {{ cudaLaunchKernel(*std::get_if<const void*>(&code)); }} {POINTER}
          Code code;
        }};""",
    "a destructor and an operator": f"""
        struct Later {{ Later(void (*k)()) : code(k) {{}} ~Later() {{ code<<<1, 1>>>(); }} void (*code)(); }}; {POINTER}
        struct Job {{ void operator|(int n) {{ code<<<n, 1>>>(); }} void (*code)(); }}; {POINTER}
        template <class K> void defer(K k) {{ Later later(k); }} {POINTER}
        template <class K> void now(K k) {{ Job{{k}} | 1; }} {POINTER}""",
    "a loop that runs once": f"inline void run() {{ static int i; for (; i < 1; ++i) {{ {SET} }} {LAUNCH} }} {CACHE}",
    "bases and members": f"""
        struct Base {{ Base(void (*k)()) {{ k<<<1, 1>>>(); }} }}; {POINTER}
        struct Derived : Base {{ Derived(void (*k)()) : Base(k) {{}} }}; {POINTER}
        struct Holder {{ Holder(void (*k)()) : part(k) {{}} Base part; }}; {POINTER}""",
    "a launcher as a value": f"""
        inline void go(void (*k)()) {{ k<<<1, 1>>>(); }} {POINTER}
        inline void held(void (*k)()) {{ auto f = &go; f(k); }} {POINTER}
        inline void passed(void (*k)()) {{ std::apply(go, std::make_tuple(k)); }} {POINTER}
        inline void swapped(void (*k)()) {{ decltype(k) other; std::swap(other, k); go(other); }} {POINTER}""",
    "a tag that is named like the kernel": """
        namespace op { struct Tag {} inline constexpr tile{}; }
        template <class T> void use(T) {}
        inline void run() { use(op::tile); }""",
    "a local table": f"inline void run(int i) {{ static void (*all[])(int*) = {{tile<int>, tile<int>}}; all[i]<<<1, 1>>>(0); }} {CACHE}",
    "one constant address": "template <class T> struct Op { static constexpr auto code = &tile<T>; };",
    "a runtime function in a local": f"inline void f(const void* k) {{ auto tune = &cudaFuncSetCacheConfig; tune(k, 0); }} {POINTER}",
    "an override": f"struct Op : Base {{ void run() override {{ code<<<1, 1>>>(); }} void (*code)(); }}; {POINTER} no-fix",
}


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_findings(text, tmp_path):
    report = projects.assert_findings(projects.write(tmp_path, {"a.cuh": KERNEL + text}))
    hazards = [hazard for f in report.findings if f.fix for hazard in f.fix.hazards]
    assert all(re.search(r"a\.cuh:\d", hazard) for hazard in hazards)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("table.launch = cudaLaunchKernel;", "cannot follow this use of `cudaLaunchKernel`"),
        ("dependency::tune(tile<int>);", "a kernel goes to `tune`, which is not in the code read"),
        ("slot = tile<int>;", "cannot follow a kernel into `slot`"),
        (
            "} void keep(void*); void g() { keep((void*) tile<int>);",
            "cannot follow a kernel into `keep`",
        ),
        (
            "} struct S { void (*k)(int*) = tile<int>; }; void g() {",
            "cannot follow the kernel that `k` starts with",
        ),
    ],
)
def test_what_cannot_be_followed_is_unanalyzed(statement, reason, tmp_path):
    projects.write(tmp_path, {"a.cuh": f"{KERNEL}inline void f() {{ {statement} }}"})
    assert [(u.line, u.reason) for u in projects.check(tmp_path).unanalyzed] == [(2, reason)]


def test_a_source_that_relies_on_another_makes_static_unsafe(tmp_path):
    files = {
        "a.cuh": f"{KERNEL}inline void prepare() {{ {SET} }} {CACHE} unsafe\ninline void go() {{ {LAUNCH} }} {CACHE} unsafe",
        "first.cu": '#include "a.cuh"\nvoid first() { prepare(); go(); }',
        "second.cu": '#include "a.cuh"\nvoid second() { go(); }',
    }
    projects.assert_findings(projects.write(tmp_path, files))


def test_static_takes_the_place_of_the_attribute(tmp_path):
    hidden = '__attribute__((visibility("hidden")))'
    projects.write(tmp_path, {"a.cuh": f"{KERNEL}{hidden} inline void prepare() {{ {SET} }}"})
    projects.apply(tmp_path)
    assert "\nstatic inline void prepare()" in (tmp_path / "a.cuh").read_text()


@pytest.mark.parametrize(
    "chooser",
    [
        "inline void go() { static void (*all[])(int*) = {tile<int>}; prepare(); all[0]<<<1, 1, 65536>>>(nullptr); }",
        "inline auto pick() { return tile<int>; }\ninline void go() { prepare(); pick()<<<1, 1, 65536>>>(nullptr); }",
    ],
    ids=["table", "getter"],
)
def test_what_picks_a_static_kernel_s_copy_waits_for_its_flag(chooser, tmp_path):
    flag = f"inline void prepare() {{ static bool done; if (!done) {{ {SET} open_pool(); done = true; }} }}"
    projects.write(tmp_path, {"a.cuh": f"{KERNEL}void open_pool();\n{flag}\n{chooser}"})
    findings = projects.check(tmp_path).findings
    assert {finding.line for finding in findings} >= {3, 4}
    assert {finding.fix.applicability for finding in findings} == {"unsafe"}


@pytest.mark.parametrize("stop", ["__builtin_trap()", "std::terminate()", "_exit(1)"])
def test_a_set_up_that_stops_the_program_on_failure_can_be_repeated(stop, tmp_path):
    block = f"if (!done) {{ {SET} if (cudaGetLastError()) {stop}; done = true; }}"
    text = f"{KERNEL}inline void go() {{ static bool done; {block} {LAUNCH} }} {CACHE}"
    projects.assert_findings(projects.write(tmp_path, {"a.cuh": text}))
