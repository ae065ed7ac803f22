"""Names that lookup can reach only by a longer way, or that have several meanings."""

import pytest

from tests import projects

POINTER = "exposed-kernel-pointer"
JOBS = """
struct Gpu {
  template <class K> void go(K k) { k<<<1, 1>>>(); }
  template <class K> static void start(K k) { k<<<1, 1>>>(); }
};
struct Cpu {
  template <class K> void go(K k) { k(); }
  template <class K> static void start(K k) { k(); }
};
namespace gpu { template <class K> void send(K k) { k<<<1, 1>>>(); } }
namespace cpu { template <class K> void send(K k) { k(); } }
"""


def either(first, second, switch="OPTION"):
    return f"\n#ifdef {switch}\n{first}\n#else\n{second}\n#endif\n"


def run(body, before="", parameters=""):
    return f"{before}\ntemplate <class K, class J> void run(K k{parameters}) {{ {body} }}"


def member(head, body, before=""):
    return f"{head} {{ {before}\n template <class K> void run(K k) {{ {body} }} }};"


def report_on(root, code):
    return projects.check(projects.write(root, {"include/lib/a.cuh": f"#pragma once\n{code}\n"}))


def symbols(report, rule):
    return {each.symbol.split("::")[-1] for each in report.findings if each.rule == rule}


LAUNCHING = {
    "a local of either arm": run(either("auto f = k;", "auto f = nullptr;") + "f<<<1, 1>>>();"),
    "an object of either arm": run(either("Gpu job;", "Cpu job;") + "job.go(k);"),
    "a field of either arm": member("struct S", "job.go(k);", either("Cpu job;", "Gpu job;")),
    "a local alias of either arm": run(either("using B = Gpu;", "using B = Cpu;") + "B::start(k);"),
    "an alias of either arm": run("B::start(k);", either("using B = Cpu;", "using B = Gpu;")),
    "a base of either arm": member("struct S :" + either("Gpu", "Cpu"), "go(k);"),
    "a macro that may launch": run(
        "GO(k);", either("#define GO(k) k<<<1, 1>>>()", "#define GO(k) k()")
    ),
    "a macro for the GPU": run(
        "GO(k);", either("#define GO(k) gpu::send(k)", "#define GO(k) cpu::send(k)", "USE_CUDA")
    ),
    "a conditional type": run("B::start(k);", "using B = std::conditional_t<true, Gpu, Cpu>;"),
    "a trait as a scope": run("std::decay_t<J>::start(k);"),
    "a trait's member as a scope": run("std::remove_reference<J>::type::start(k);"),
    "a forwarded object": run("std::forward<J>(job).go(k);", parameters=", J&& job"),
    "an iterator": run("at->go(k);", parameters=", std::vector<Gpu>::iterator at"),
    "a dependency's pointer": run("job->go(k);", parameters=", dep::ptr<Gpu> job"),
    "an alias of that": run("(*job).go(k);", "using P = dep::ptr<Gpu>;", ", P job"),
    "a dependency's factory": run("auto job = dep::make<Gpu>(); job->go(k);"),
    "a base that is a parameter": member("template <class B> struct S : B", "this->go(k);"),
    "a member that is brought in": member(
        "template <class B> struct S : B", "go(k);", "using B::go;"
    ),
    "a field that is brought in": member(
        "template <class B> struct S : B", "own<<<1, 1>>>();", "using B::own;"
    ),
    "a field of an anonymous union": member(
        "struct S", "own<<<1, 1>>>();", "union { void (*own)(); long bits; };"
    ),
    "a variable that a dependency's loop declares": run("DEP_EACH(auto f, k) { f<<<1, 1>>>(); }"),
    "a mixin": run("Mixin<Gpu> job; job.go(k);", "template <class B> struct Mixin : B {};"),
    "a specialization elsewhere": run("Open<J>::start(k);", "template <class T> struct Open {};"),
    "a specialization's alias": run(
        "typename Pick<J>::type job; job.go(k);",
        "template <class T> struct Pick { using type = Cpu; };"
        "template <> struct Pick<int> { using type = Gpu; };",
    ),
    "the result of an overload": run("make(1).go(k);", "Cpu make(float); Gpu make(int);"),
    "a using-declaration": run("api::send(k);", "namespace api { using gpu::send; }"),
    "a using-directive": run("api::send(k);", "namespace api { using namespace gpu; }"),
    "a using-declaration beside an overload": member(
        "struct S", "using gpu::send; send(k);", "void send(int, int);"
    ),
}
SOUND = {
    "an object of one class in both arms": run(either("Cpu job;", "Cpu job{};") + "job.go(k);"),
    "a container's own method": run("jobs.go(k);", parameters=", std::list<Gpu> jobs"),
    "a dependency's plain class": run("job.go(k);", parameters=", dep::Job job"),
    "a dependency's base": member("struct S : dep::Job", "this->go(k);"),
    "a namespace that brings nothing in": run("api::send(k);", "namespace api { int other(); }"),
}


@pytest.mark.parametrize("shape", [*LAUNCHING, *SOUND])
def test_a_caller_is_found_by_any_meaning_of_a_name(tmp_path, shape):
    report = report_on(tmp_path, JOBS + (LAUNCHING | SOUND)[shape])
    assert ("run" in symbols(report, POINTER)) == (shape in LAUNCHING)
    assert not report.unanalyzed


def test_a_launcher_in_a_macros_other_definition_is_unanalyzed(tmp_path):
    macro = either("#define GO(k) on_gpu(k)", "#define GO(k) on_cpu(k)")
    helpers = "template <class K> void on_gpu(K k) { k<<<1, 1>>>(); }\nvoid on_cpu(void (*)());"
    (place,) = report_on(tmp_path, run("GO(k);", helpers + macro)).unanalyzed
    assert "`on_gpu` in another definition" in place.reason


SET = "cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 99999)"
FIRST = "inline bool first() { static bool done; return !std::exchange(done, true); }"
GLOBAL = "inline bool done;"


def flag_class(members=""):
    return f"template <class T> struct Flag {{ static inline bool done; {members} }};"


def once(flag):
    return f"if (!{flag}) {{ {SET}; {flag} = true; }}"


TAKE = "{ return !std::exchange(done, true); }"
GUARDED = {
    "a local of either arm": ("", either("static bool done;", "bool done = false;") + once("done")),
    "a global of either arm": (either("static bool done;", GLOBAL), once("done")),
    "a macro that may mean static": (
        either("#define ONCE static", "#define ONCE"),
        f"ONCE auto e = {SET};",
    ),
    "a macro that may test": (
        FIRST + either("#define NEW first()", "#define NEW true"),
        f"if (NEW) {SET};",
    ),
    "a static member of an object": (flag_class(), "Flag<T> flag;" + once("flag.done")),
    "a static member of any object": (flag_class(), once("value.done")),
    "a static member of any class": ("", once("T::done")),
    "a static member of a specialization": (
        "template <class T> struct Flag { static constexpr bool done = false; };"
        "template <class T> struct Flag<T*> { static inline bool done; };",
        once("Flag<T>::done"),
    ),
    "an operator": (flag_class(f"bool operator!() {TAKE}"), f"Flag<T> flag; if (!flag) {SET};"),
    "a field's initializer": (
        flag_class("bool was = done; ~Flag() { done = true; }"),
        f"Flag<T> flag; if (!flag.was) {SET};",
    ),
    "a dependency's pointer": (
        flag_class(f"bool take() {TAKE}"),
        f"dep::ptr<Flag<T>> p; if (p->take()) {SET};",
    ),
    "a constant pointer": (f"{GLOBAL} constexpr bool* at = &done;", once("*at")),
    "a pointer to a function": (FIRST, f"auto ask = first; if (ask()) {SET};"),
    "a constant pointer to a function": (
        f"{FIRST} constexpr auto ask = first;",
        f"if (ask()) {SET};",
    ),
    "a dependency's object": ("", f"if (dep::registry.add(1)) {SET};"),
    "a dependency's method": ("", f'dep::Once once("fill"); once.run([] {{ {SET}; }});'),
    "a dependency's macro": ("", f"DEP_GUARD({SET});"),
    "a dependency's macro before a block": ("", f"DEP_GUARD {{ {SET}; }}"),
    "the same with arguments": ("", f"DEP_GUARD(1) {{ {SET}; }}"),
    "a table of functions": (
        "inline int done;",
        f"void (*f[2])() = {{[] {{ {SET}; }}, [] {{}}}}; f[done++]();",
    ),
    "a global that is declared again": (GLOBAL, "extern bool done;" + once("done")),
    "a global after a test's variable": (GLOBAL, "if (bool done = value) {}" + once("done")),
}
UNGUARDED = {
    "a function that is registered": (
        f"template <class T> static void prepare() {{ {SET}; }}",
        'module.def("prepare", &prepare<T>);',
    ),
    "a device's properties": (
        "struct Device { static inline cudaDeviceProp is; };",
        f"if (value.is.major > 7) {SET};",
    ),
    "a dependency's check": ("", f"DEP_CHECK({SET});"),
    "a field": (
        "struct Size { int done; };" + flag_class(),
        f"Size size{{1}}; if (size.done) {SET};",
    ),
    "a constant of any class": (
        "struct S { static constexpr int most = 1; };",
        f"if (T::most) {SET};",
    ),
    "a function with no state": (
        "inline bool big() { return true; }",
        f"auto ask = big; if (ask()) {SET};",
    ),
}


@pytest.mark.parametrize("shape", [*GUARDED, *UNGUARDED])
def test_a_kernel_is_not_hidden_alone_where_state_guards_its_set_up(tmp_path, shape):
    before, body = (GUARDED | UNGUARDED)[shape]
    code = f"""template <class T> __global__ void fill(T) {{}}\n{before}
        template <class T> void run(T value) {{ {body} fill<T><<<1, 1, 99999>>>(value); }}"""
    report = report_on(tmp_path, code)
    (kernel,) = (each for each in report.findings if each.rule == "exposed-kernel")
    is_held_back = bool(kernel.fix.hazards or symbols(report, "exposed-launch-cache"))
    assert is_held_back == (shape in GUARDED)
