"""No answer depends on how many calls, aliases or fields lie on the way to it."""

import pytest

from cccl_fix.analysis.dataflow.fixpoint import Summaries
from tests import projects

DEPTH = 40
KERNEL = "template <class T> static __global__ void k(T) {}\n"


def chain(pattern):
    return "".join(
        pattern.replace("@@", str(n + 1)).replace("@", str(n)) + "\n" for n in range(DEPTH)
    )


def findings(root, text):
    report = projects.check(projects.write(root, {"a.cuh": text.replace("LAST", str(DEPTH))}))
    assert report.unanalyzed == ()
    return {finding.symbol: finding for finding in report.findings}


@pytest.mark.parametrize("first", range(3))
def test_summaries_in_a_cycle_are_complete_wherever_it_is_entered(first):
    sets = Summaries(lambda n: {n, *sets[(n + 1) % 3]})
    assert sets[first] == sets[0] == sets[1] == sets[2] == {0, 1, 2}


def test_a_long_chain_of_summaries_needs_no_long_stack():
    sets = Summaries(lambda n: sets[n - 1] if n else {"end"})
    assert sets[20_000] == {"end"}


def test_a_cache_far_from_its_query(tmp_path):
    text = (
        KERNEL
        + "inline int f0() { return cudaFuncSetCacheConfig(k<int>, cudaFuncCachePreferL1); }\n"
    )
    text += chain("inline int f@@() { return f@(); }")
    assert "run::done" in findings(
        tmp_path, text + "inline void run() { static int done = fLAST(); k<<<1, 1>>>(1); }\n"
    )


def test_a_constant_written_through_many_wrappers(tmp_path):
    text = "__constant__ const int gain = 1;\ninline void w0(const void* s) { cudaMemcpyToSymbol(s, 0, 4); }\n"
    text += (
        chain("inline void w@@(const void* s) { w@(s); }") + "inline void set() { wLAST(&gain); }\n"
    )
    assert "cuda*Symbol*" in findings(tmp_path, text)["gain"].fix.hazards[0]


def test_a_constant_that_depends_on_an_open_macro_at_a_far_remove(tmp_path):
    text = "constexpr int c0 = SET_BY_SOURCE;\n" + chain("constexpr int c@@ = c@;")
    hazards = findings(tmp_path, text + "__device__ constexpr int table[] = {cLAST};\n")[
        "table"
    ].fix.hazards
    assert "SET_BY_SOURCE" in hazards[0]


def test_a_kernel_passed_through_many_getters(tmp_path):
    text = "template <class K> K g0(K k) { return k; }\n" + chain(
        "template <class K> K g@@(K k) { return g@(k); }"
    )
    assert "run" in findings(
        tmp_path, text + "template <class K> void run(K k) { gLAST(k)<<<1, 1>>>(); }\n"
    )


def test_a_kernel_deep_in_fields(tmp_path):
    assert "run" in findings(
        tmp_path, "template <class P> void run(P p) { p.a.b.c.d.e.f.kernel<<<1, 1>>>(); }\n"
    )


def test_a_class_behind_many_aliases(tmp_path):
    text = "struct A0 { template <class K> void go(K k) { k<<<1, 1>>>(); } };\nstruct B { template <class K> void go(K) {} };\n"
    text += chain("using A@@ = A@;") + "template <class K> void run(ALAST a, K k) { a.go(k); }\n"
    assert "run" in findings(tmp_path, text)


def test_recursion_over_a_list_and_over_a_pack_ends(tmp_path):
    text = """
        template <class N> void walk(N* n) { n->kernel<<<1, 1>>>(); walk(n->left); walk(n->right); }
        template <class K, class... Rest> void each(K k, Rest... rest) { k<<<1, 1>>>(); each(rest...); }
    """
    assert findings(tmp_path, text).keys() == {"walk", "each"}
