"""A flag that stays shared breaks a kernel that is hidden, however far it is from the setting."""

import pytest

from tests import projects

PRELUDE = """#pragma once
template <class T> __global__ void k(T*) {}
#define SET_TO(size) cudaFuncSetAttribute(k<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, size)
#define SET SET_TO(65536)
#define GO k<int><<<1, 1, 65536>>>(0)
"""
FOUND = {
    "passed by value": """
        inline void run(int iteration) { if (iteration==0) SET; GO; }
        inline void go() { static int state; run(state++); }""",
    "passed through a pack": """
        inline void run(bool c) { if (c) SET; GO; }
        template<class... A> void fwd(A&&... a) { run(std::forward<A>(a)...); }
        inline void go() { static bool state = true; fwd(state); state = false; }""",
    "in an object that also gives the size": """
        struct Opt { bool first; int n; };
        inline int size(const Opt& o) { return o.n*4; }
        inline void run(const Opt& o) { if (o.first) SET_TO(size(o)); GO; }
        inline void go() { static bool state = true; Opt o; o.first = state; o.n = 16384; run(o); state = false; }""",
    "in a field that another member sets": """
        struct L { bool ready = false; void run() { if (!ready) SET; GO; } void mark() { ready = true; } };
        inline void go() { static L state; state.run(); state.mark(); }""",
    "given to a constructor": """
        struct L { bool f; explicit L(bool first):f(first) {} void run() { if (f) SET; GO; } };
        inline void go() { static bool state = true; L l(state); l.run(); state = false; }""",
    "a high-water mark by value": """
        inline void run(int smem, int have) { if (smem>have) SET_TO(smem); k<int><<<1, 1, smem>>>(0); }
        inline void go(int smem) { static int state = 0; run(smem, state); if (smem>state) state = smem; }""",
    "a size that may be zero": """
        inline void run(int grow) { if (grow) SET_TO(grow); GO; }
        inline void mid(int g) { run(g); }
        inline void go() { static int state = 65536; mid(state); state = 0; }""",
    "a size from an accessor": """
        inline int growth(int n) { static int state; int r = n>state?n:0; if (r) state = n; return r; }
        inline void run(int grow) { if (grow) SET_TO(grow); GO; }
        inline void go() { run(growth(65536)); }""",
    "as a template argument": """
        template<bool C> void run() { if constexpr(C) SET; GO; }
        template<bool C> void mid() { run<C>(); }
        inline void go() { static bool state = true; if (state) { state = false; mid<true>(); } else mid<false>(); }""",
    "a case that falls through": """
        enum class M{Setup, Plain};
        inline void run(M m) { switch (m) { case M::Setup: SET; [[fallthrough]]; default: GO; } }
        inline void go() { static M state = M::Setup; run(state); state = M::Plain; }""",
    "a case of its own": """
        inline void go() { static int state; switch (state++) { case 0: SET; break; default: break; } GO; }""",
    "a first call that launches too": """
        inline void first() { SET; GO; }
        inline void go() { static bool state = true; if (state) { state = false; first(); return; } GO; }""",
    "a warm-up in an initializer": """
        inline void warm() { SET; k<int><<<1, 1>>>(0); }
        inline void go() { static bool state=(warm(), true); GO; }""",
    "two generic launchers": """
        template<class K> void first(K kernel) { cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); kernel<<<1, 1, 65536>>>(0); }
        template<class K> void later(K kernel) { kernel<<<1, 1, 65536>>>(0); }
        inline void go() { static bool state = true; if (state) { state = false; first(k<int>);} else later(k<int>); }""",
    "a negated increment": """
        inline bool need() { static int state; return !state++; }
        inline void run() { if (need()) SET; GO; }""",
    "read by a destructor": """
        struct G{ bool on; ~G() { if (on) SET; } };
        inline void go() { static bool state = true; { G g{state}; } state = false; GO; }""",
    "an element that configures": """
        struct Init { Init() { SET; } };
        inline void go(int dev) { static std::map<int, Init> state; state[dev]; GO; }""",
    "an object that configures": """
        struct Init { Init() { SET; } };
        inline Init state;
        inline void go() { GO; }""",
}
NOT_FOLLOWED = {
    "a launcher that relies on another": """
        inline void first() { SET; GO; }
        inline void later() { GO; }
        inline void go() { static bool state = true; if (state) { state = false; first(); } else later(); }""",
    "a pointer that replaces itself": """
        inline void later() { GO; }
        inline void first();
        inline void (*state)() = first;
        inline void first() { SET; state = later; GO; }
        inline void go() { state(); }""",
    "a default argument": """
        inline bool first() { static int state; return !state++; }
        inline void run(bool c = first()) { if (c) SET; GO; }
        inline void go() { run(); }""",
    "a field's default": """
        struct Plan { int rc = SET; void run() { GO; } };
        inline void go() { static Plan state; state.run(); }""",
    "a base class": """
        struct Base { Base() { SET; } };
        struct Plan: Base { void run() { GO; } };
        inline void go() { static Plan state; state.run(); }""",
    "a field's constructor": """
        struct Init { Init() { SET; } };
        struct Plan { Init i; void run() { GO; } };
        inline void go() { static Plan state; state.run(); }""",
    "a singleton template": """
        template<class T> T& single() { static T state; return state; }
        struct Plan { Plan() { SET; } void run() { GO; } };
        inline void go() { single<Plan>().run(); }""",
    "a function as a template argument": """
        inline void prepare() { SET; }
        template<void(*F)()> void once() { static bool state; if (!state) { F(); state = true; } }
        inline void go() { once<prepare>(); GO; }""",
}
NO_FLAG = {
    "a size": """
        inline void run(int smem) { if (smem>49152) SET_TO(smem); k<int><<<1, 1, smem>>>(0); }
        inline void go() { static int calls; ++calls; run(65536); }""",
    "a counter around the whole sequence": """
        inline void run(int step, int smem) { if (smem>49152) SET_TO(smem); k<int><<<step, 1, smem>>>(0); }
        inline void go() { static int step; if (++step<10) run(step, 65536); }""",
    "a limit on calls": """
        inline void run() { SET; GO; }
        inline void go() { static int calls; if (++calls<10) run(); }""",
    "another launch with no dynamic memory": """
        inline void big() { SET; GO; }
        inline void small() { k<int><<<1, 1>>>(0); }""",
    "a launcher that is called after the setting": """
        inline void launch() { GO; }
        inline void big() { SET; launch(); }""",
}


def findings(root, text):
    report = projects.check(projects.write(root, {"include/a.cuh": PRELUDE + text}), rehearse=False)
    assert report.unanalyzed == ()
    return {finding.symbol.split("::")[-1]: finding for finding in report.findings}


@pytest.mark.parametrize("name", FOUND)
def test_the_flag_is_reported_and_goes_with_the_kernel(name, tmp_path):
    found = findings(tmp_path, FOUND[name])
    assert found["state"].rule == "exposed-launch-cache"
    assert found["state"].fingerprint in found["k"].partners or found["k"].fix.hazards


@pytest.mark.parametrize("name", NOT_FOLLOWED)
def test_hiding_the_kernel_is_unsafe(name, tmp_path):
    assert findings(tmp_path, NOT_FOLLOWED[name])["k"].fix.hazards


@pytest.mark.parametrize("name", NO_FLAG)
def test_state_that_cannot_part_a_launch_from_its_setting_stays_shared(name, tmp_path):
    found = findings(tmp_path, NO_FLAG[name])
    assert found.keys() == {"k"}
    assert found["k"].fix.hazards == ()


def test_what_only_steers_a_launch_is_not_followed_into_its_callers(tmp_path):
    text = """
        inline void tune(int& size) { if (size < 8) size = 8; if (size > 49152) SET_TO(size); }
        inline void run(int blocks, int size) { if (!blocks) return; tune(size); k<int><<<blocks, 1, size>>>(0); }
        inline int next_block_count() { static int count; return ++count; }
        inline void go() { run(next_block_count(), 65536); }"""
    assert "count" not in findings(tmp_path, text)


def test_classes_that_share_a_kernel_template_rely_on_no_setting_of_another(tmp_path):
    text = """
        struct Large { void run() { SET; GO; } };
        struct Small { void run() { k<char><<<1, 1, 1024>>>(0); } };"""
    assert findings(tmp_path, text)["k"].fix.hazards == ()


@pytest.mark.parametrize(("size", "is_unsafe"), [("size", True), ("65536", False)])
def test_a_mark_for_each_source_may_lower_the_limit_of_a_shared_kernel(size, is_unsafe, tmp_path):
    text = f"""
        inline void go(int size) {{
          static int most = 0;
          if (size > most) {{ SET_TO({size}); most = {size}; }}
          k<int><<<1, 1, size>>>(0);
        }}"""
    hazards = findings(tmp_path, text)["most"].fix.hazards
    assert any("may lower a limit" in hazard for hazard in hazards) == is_unsafe
