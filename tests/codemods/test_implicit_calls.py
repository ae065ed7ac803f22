"""Calls and uses that the compiler or the standard library makes, with no name written."""

import pytest

from tests import projects

HEADER = "include/lib/lib.cuh"
SAFE = "// expect: exposed-kernel-pointer"
NO_FIX = f"{SAFE} no-fix"
ASK = "cudaFuncAttributes a; cudaFuncGetAttributes(&a, k);"


def plan(mark, after):
    return f"""
        using K = void (*)();
        namespace lib {{
        struct plan {{
          plan(K k) {{ {ASK} }} {mark}
        }};
        }}
        {after}
        """


def made(mark, statements):
    return plan(mark, f"static void use(K k) {{ {statements} }}")


def copied(mark, after, member="checked& operator="):
    return f"""
        struct checked {{
          void (*entry)();
          {member}(const checked& other) {{ auto k = other.entry; {ASK} }} {mark}
        }};
        {after}
        """


def task(mark, statements, before="", member="void operator()() const"):
    return f"""
        using K = void (*)();
        struct task {{
          K k;
          {member} {{ {ASK} }} {mark}
        }};
        {before}
        static void use(K k) {{ {statements} }}
        """


JOB = "std::function<void()>"
LESS = "bool operator<(const task&) const"
SHAPES = {
    "converted to a function": task(NO_FIX, f"{JOB} job = task{{k}};"),
    "assigned to a function": task(NO_FIX, f"task t{{k}}; {JOB} job; job = t;"),
    "assigned to a field": task(
        NO_FIX, "Pool p; p.job = task{k};", f"struct Pool {{ {JOB} job; }};"
    ),
    "queued as a function": task(NO_FIX, f"std::queue<{JOB}> all; all.push(task{{k}});"),
    "passed as a function": task(NO_FIX, "submit(task{k});", f"void submit({JOB} job);"),
    "wrapped by a template": task(
        NO_FIX, "submit(task{k});", f"template <class F> static void submit(F f) {{ {JOB} j = f; }}"
    ),
    "made elsewhere": task(NO_FIX, "", f"task make(); static {JOB} job() {{ return make(); }}"),
    "called in place": task(SAFE, "task t{k}; t();"),
    "kept as it is": task(SAFE, "std::vector<task> all; all.push_back(task{k});"),
    "sorted": task(NO_FIX, "task all[] = {{k}, {k}}; std::sort(all, all + 2);", member=LESS),
    "in a set": task(NO_FIX, "std::set<task> all;", member=LESS),
    "compared in place": task(SAFE, "task t{k}; t < t;", member=LESS),
    "sorted by a free operator": f"""
        struct task {{ void (*k)(); }};
        inline bool operator<(task t, task) {{ auto k = t.k; {ASK} }} {NO_FIX}
        void use(std::set<task> all);
        """,
    "destroyed by std::any": task(NO_FIX, "std::any held = task{k};", member="~task()"),
    "make_unique": made(NO_FIX, "auto p = std::make_unique<lib::plan>(k);"),
    "make_optional": made(NO_FIX, "auto p = std::make_optional<lib::plan>(k);"),
    "converted to optional": made(NO_FIX, "std::optional<lib::plan> p = k;"),
    "result converted to optional": plan(
        NO_FIX, "K pick(); static void use() { std::optional<lib::plan> p = pick(); }"
    ),
    "empty optional": made(SAFE, "std::optional<lib::plan> p = std::nullopt;"),
    "kernel that takes the class": made(
        NO_FIX, "void (*f)(lib::plan) = 0; std::make_unique<lib::plan>(f);"
    ),
    "after a key": made(NO_FIX, "std::map<int, lib::plan> all; all.try_emplace(1, k);"),
    "moved into a container": made(SAFE, "std::vector<lib::plan> v; v.push_back(lib::plan(k));"),
    "looked up in a container": made(SAFE, "std::vector<lib::plan> v; v.at(0);"),
    "container of pointers": made(SAFE, "std::vector<lib::plan*> v; v.push_back(nullptr);"),
    "optional field": plan(
        NO_FIX,
        "namespace { struct S { S(K k) : p(std::in_place, k) {} std::optional<lib::plan> p; }; }",
    ),
    "inherited constructor": plan(NO_FIX, "struct heir : lib::plan { using plan::plan; };"),
    "base with no heir": plan(SAFE, "struct other : lib::plan { other(); };"),
    "implicit assignment": copied(NO_FIX, "struct stage { checked c; };"),
    "implicit copy": copied(NO_FIX, "struct stage : checked {};", "checked"),
    "defaulted copy": copied(
        NO_FIX, "struct stage { checked c; stage(const stage&) = default; };", "checked"
    ),
    "deleted assignment": copied(
        SAFE, "struct stage { checked c; stage& operator=(const stage&) = delete; };"
    ),
    "copied by a container": copied(NO_FIX, "void use(std::vector<checked> all);"),
    "held by a smart pointer": copied(SAFE, "void use(std::unique_ptr<checked> one);"),
    "copied out of own bytes": f"""
        struct command {{
          char bytes[8];
          void replay() {{ void (*k)(); memcpy(&k, bytes, 8); k<<<1, 1>>>(); }} {SAFE}
        }};
        """,
    "pointer to a member": f"""
        struct runner {{
          void (*kernel)();
          void wide() {{ kernel<<<1, 1>>>(); }} {SAFE}
        }};
        inline void run(runner r) {{ auto how = &runner::wide; (r.*how)(); }} {SAFE}
        """,
}


@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    projects.assert_findings(projects.write(tmp_path, {HEADER: SHAPES[name]}))


def test_a_stored_pointer_to_a_launching_member_is_unanalyzed(tmp_path):
    code = """
        struct runner {
          void (*kernel)();
          void (runner::*how)();
          void wide() { kernel<<<1, 1>>>(); }
          void choose() { how = &runner::wide; }
          void run() { (this->*how)(); }
        };
        """
    (entry,) = projects.check(projects.write(tmp_path, {HEADER: code})).unanalyzed
    assert "pointer to `wide`" in entry.reason


@pytest.mark.parametrize(("arguments", "count"), [("*p", 1), ("*p, 2", 0)])
def test_a_default_argument_is_read_by_callers_that_omit_it(arguments, count, tmp_path):
    include = "#include <lib/lib.cuh>\n"
    files = {
        HEADER: """
            static __constant__ float gain;
            static void set(float v) { cudaMemcpyToSymbol(gain, &v, sizeof v); }
            static __device__ float amplify(float x, float by = gain);
            static __device__ float amplify(float x, float by) { return x * by; }
            """,
        "a.cu": f"{include}void a() {{ set(2); }}",
        "b.cu": f"{include}static __global__ void k(float* p) {{ *p = amplify({arguments}); }}",
    }
    findings = projects.check(projects.write(tmp_path, files)).findings
    assert [each.rule for each in findings] == ["per-source-device-symbol"] * count


@pytest.mark.parametrize(
    ("definition", "count"),
    [
        ("const volatile int x = 1;", 1),
        ("int* const volatile x = nullptr;", 1),
        ("using fixed = const volatile int; fixed x = 1;", 1),
        ("typedef const volatile int fixed; fixed x = 1;", 1),
        ("struct S { int n; }; const int S::*x = &S::n;", 1),
        ("struct S { int n; }; std::size_t S::*x;", 1),
        ("struct S { int f(); }; int (S::*x)() = &S::f;", 1),
        ("struct S { int n; }; int S::*x() { return &S::n; }", 1),
        ("struct S { int n; }; int S::*const x = &S::n;", 0),
        ("volatile int* const x = nullptr;", 0),
        ("static const volatile int x = 1;", 0),
    ],
)
def test_which_variables_are_external(definition, count, tmp_path):
    findings = projects.check(projects.write(tmp_path, {"include/lib/a.h": definition})).findings
    assert [each.rule for each in findings] == ["definition-in-header"] * count
