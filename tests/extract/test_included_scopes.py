"""A file that is included inside braces is read in that scope."""

from tests import projects

LAUNCH = "template <class K> static void start(K k) { k<<<1, 1>>>(); }\n"
KERNEL = "template <class T> __global__ void fill(T) {}\n"


def findings(root, files):
    return {f.symbol: f for f in projects.check(projects.write(root, files)).findings}


def test_static_in_a_file_that_a_class_includes_is_a_member(tmp_path):
    host = 'namespace n {\nstruct S {\n#include "a.inc"\n  template <class K> void go(K k) { start(k); }\n};\n}\n'
    assert findings(tmp_path, {"a.inc": LAUNCH, "s.cuh": host}).keys() == {
        "n::S::start",
        "n::S::go",
    }


def test_a_fragment_in_an_unnamed_namespace_is_internal(tmp_path):
    assert findings(tmp_path, {"a.inc": KERNEL, "a.cu": 'namespace {\n#include "a.inc"\n}\n'}) == {}


def test_a_fragment_in_a_linkage_block_may_be_looked_up_by_name(tmp_path):
    files = {
        "a.inc": "__global__ void fill(int) {}\n",
        "a.cu": 'extern "C" {\n#include "a.inc"\n}\n',
    }
    assert 'extern "C"' in findings(tmp_path, files)["fill"].fix.hazards[0]


def test_a_header_that_also_stands_alone_is_reported_with_an_unsafe_fix(tmp_path):
    files = {"a.cuh": f"#pragma once\n{KERNEL}", "a.cu": 'namespace {\n#include "a.cuh"\n}\n'}
    assert "also included inside" in findings(tmp_path, files)["fill"].fix.hazards[0]


def test_an_include_after_a_closed_scope_is_in_none(tmp_path):
    host = '#if A\nnamespace a {\n#else\nnamespace b {\n#endif\n}\n#include "a.inc"\n'
    assert findings(tmp_path, {"a.inc": KERNEL, "s.cuh": host}).keys() == {"fill"}
