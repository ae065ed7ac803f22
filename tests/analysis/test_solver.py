"""No answer depends on how many calls, aliases or fields lie on the way to it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cccl_fix.analysis.dataflow.fixpoint import Summaries, closure
from tests import projects

DEPTH = 40
NODES = st.integers(0, 60)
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


def including(edges):
    computed = []

    def compute(node):
        computed.append(node)
        for other in edges(node):
            sets.include(other)
        return {node} if node < 5 else ()

    sets = Summaries(compute)
    return sets, computed


@pytest.mark.parametrize("first", range(5))
def test_included_summaries_are_computed_once_even_in_cycles(first):
    sets, computed = including({0: [1], 1: [2, 0], 2: [3, 1], 3: [], 4: [2]}.get)
    assert sets[first] >= {first}
    assert sets[0] == sets[1] == sets[2] == {0, 1, 2, 3}
    assert (sets[3], sets[4]) == ({3}, {0, 1, 2, 3, 4})
    assert sorted(computed) == [0, 1, 2, 3, 4]


def test_a_long_chain_of_included_summaries_shares_one_set():
    sets, _ = including(lambda n: [n - 1] if n else [])
    assert sets[20_000] == {0, 1, 2, 3, 4}
    assert sets[20_000] is sets[4]


@given(st.lists(st.tuples(NODES, NODES, st.booleans()), max_size=150), st.lists(NODES, min_size=1))
def test_any_mix_of_reading_and_including_gives_the_closure(edges, asked):
    def compute(node):
        yield node
        for start, end, is_read in edges:
            if start == node and is_read:
                yield from sets[end]
            elif start == node:
                sets.include(end)

    sets = Summaries(compute)
    for node in asked:
        assert sets[node] == set(closure([node], lambda n: [b for a, b, _ in edges if a == n]))


def test_a_kernel_in_a_type_with_many_ways_into_itself(tmp_path):
    fields = [f"child{n}" for n in range(14)]
    text = "struct Tree { void (*kernel)(); " + "".join(f"Tree* {f}; " for f in fields) + "};\n"
    text += "inline auto find(Tree* t, int n) -> void (*)() {\n"
    text += "".join(f"  if (t->{field}) return find(t->{field}, n);\n" for field in fields)
    text += "  return t->kernel;\n}\ninline void run(Tree* t) { find(t, 1)<<<1, 1>>>(); }\n"
    assert "run" in findings(tmp_path, text)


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
