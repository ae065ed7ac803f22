"""`model.units`: what libclang shows of whole translation units."""

import json

import pytest

from cccl_fix.analysis.model import Model
from cccl_fix.extract.clang import whole_units
from cccl_fix.extract.scanner import Scanner
from cccl_fix.options import Options
from cccl_fix.preprocess.project import Project
from cccl_fix.store.index import EVERYWHERE, Index
from cccl_fix.workspace.disk import Disk
from cccl_fix.workspace.listing import Listing
from cccl_fix.workspace.settings import merge_settings
from tests.projects import write


def model_of(root, share=EVERYWHERE, **options):
    settings = merge_settings(root, Options(**options))
    disk = Disk(settings.layout.named, settings.confine_to)
    project = Project(settings, disk, Listing.of(settings.layout, disk), Scanner(disk, {}))
    return Model(Index(project), share)


def definition(model, name):
    (found,) = [
        d
        for d in model.reader.named(name, in_classes=True)
        if d.is_definition and d.kind != "class"
    ]
    return found


def names(model, references):
    found = (model.units.declaration(each.target) for each in references)
    return {declaration.qualified_name for declaration in found if declaration}


CALLS = {
    "include/lib/lib.cuh": """
        #pragma once
        #include "../detail/parts.cuh"
        template <class T> __global__ void sweep(T*) {}
        template <class D> struct Base { void run() { static_cast<D*>(this)->step(); } };
        struct Derived : Base<Derived> { void step(); };
        template <class T> void unused(T t) { t.step(); }
        template <class T> void implicit(T t) {
          Whole whole;
          int number = t;
          t + t;
          Heir heir(number);
          with_default();
          for (int each : t) {}
          auto generic = [](auto x) { x.inside(); };
          generic(t);
          auto pointer = &sweep<T>;
        }
        template <class T> struct Outer { void later(); virtual void overridden() { T().inside(); } };
        template <class T> void Outer<T>::later() { sweep<T><<<1, 1>>>(nullptr); }
        #define WRITE(T) inline void first_written() { T().inside(); } inline void second_written() { T().begin(); }
        WRITE(Value)
        """,
    "include/detail/parts.cuh": """
        #pragma once
        int initial();
        int fallback();
        void with_default(int = fallback());
        struct Part { Part(); ~Part(); };
        struct Whole { Part part; int field = initial(); };
        struct Parent { Parent(int); };
        struct Heir : Parent { using Parent::Parent; };
        struct Value { operator int() const; void operator+(Value); void inside(); int* begin(); int* end(); };
        """,
    "src/cheap.cu": "#include <lib/lib.cuh>\n",
    "src/user.cu": """
        #include <lib/lib.cuh>
        template struct Outer<Value>;
        void use() { Base<Derived>().run(); implicit(Value()); }
        """,
}


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    model = model_of(write(tmp_path_factory.mktemp("calls"), CALLS))
    wanted = ["run", "unused", "implicit", "later", "overridden", "first_written", "use"]
    answers = model.units.ask(definition(model, name) for name in wanted)
    return model, {declaration.name: found for declaration, found in answers.items()}


def test_a_dependent_call_is_resolved_at_its_name(calls):
    model, found = calls
    offset = definition(model, "run").file.code.index("step()")
    (callee,) = found["run"].callees_at(offset)
    assert model.units.declaration(callee).qualified_name == "Derived::step"
    assert [source.name for source in found["run"].sources] == ["user.cu"]
    assert found["run"].is_complete


def test_implicit_calls_are_listed(calls):
    model, found = calls
    assert names(model, found["implicit"].calls) == {
        *("Part::Part", "Part::~Part", "initial", "Value::operator int", "Value::operator+"),
        *("Parent::Parent", "with_default", "fallback", "Value::begin", "Value::end"),
        "Value::inside",
    }
    assert names(model, found["implicit"].named) == {"sweep"}


def test_explicit_instances_and_what_a_macro_writes_are_found(calls):
    model, found = calls
    assert names(model, found["later"].calls) == {"sweep"}
    assert names(model, found["overridden"].calls) == {"Value::inside"}
    assert names(model, found["first_written"].calls) == {"Value::inside"}


def test_absence_is_settled_in_units_without_errors(calls):
    _, found = calls
    assert found["unused"].sources == ()
    assert [source.name for source in found["unused"].settled] == ["cheap.cu", "user.cu"]


@pytest.mark.parametrize(
    ("rest", "settled"),
    [
        ("", {"generic", "plain"}),
        ("#if 0\nvoid other() { generic(1); }\n#endif", {"generic", "plain"}),
        ("#ifdef OPEN\nvoid other() { generic(1); }\n#endif", {"plain"}),
        ("#ifndef OPEN\n#else\nvoid other() { generic(1); }\n#endif", {"plain"}),
        ("void other() { generic(unknown); }", {"plain"}),
        ("#include <absent/header.h>", set()),
    ],
)
def test_errors_and_skipped_arms_leave_doubts(tmp_path, rest, settled):
    code = "template <class T> void generic(T) {}\nvoid plain() {}\n"
    model = model_of(write(tmp_path, {"a.cpp": f"{code}{rest}\n"}))
    answers = model.units.ask(definition(model, name) for name in ("generic", "plain"))
    assert {d.name for d, found in answers.items() if found.settled} == settled


def test_odr_uses_are_told_from_reads(tmp_path):
    code = """
        struct Pair { int x; };
        constexpr int read = 1, bound = 2, addressed = 3, chosen = 4, measured = 5, typed = 6, host = 7;
        constexpr int table[] = {1, 2};
        constexpr Pair field{1};
        template <class T> __device__ int take(const T& value) { return value; }
        template <class T> __host__ __device__ int user(T at) {
          const int* pointer = &addressed;
          decltype(typed) local = sizeof(measured) + field.x + (at ? chosen : read);
        #ifdef __CUDA_ARCH__
          return take(bound) + table[at] + read;
        #else
          return *&host;
        #endif
        }
        __global__ void kernel() { user(1); }
        """
    model = model_of(write(tmp_path, {"a.cu": code}))
    (found,) = model.units.ask([definition(model, "user")], "odr-uses").values()
    assert names(model, found.odr_uses) == {"bound", "addressed", "table"}
    assert found.is_complete


@pytest.mark.parametrize("how", [{"share": 1}, {"cuda_headers": False}])
def test_a_worker_or_a_run_without_headers_parses_nothing(tmp_path, monkeypatch, how):
    monkeypatch.delattr(whole_units, "start")
    model = model_of(write(tmp_path, {"a.cu": "void plain() {}\n"}), **how)
    (found,) = model.units.ask([definition(model, "plain")]).values()
    assert not found.sources and not found.settled and not found.is_complete


def test_the_cap_takes_the_same_units_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr("cccl_fix.analysis.sema.units.UNITS_PER_PURPOSE", 2)
    write(tmp_path, {f"{name}.cpp": f"void {name}() {{}}\n" for name in "abcd"})
    for order, cores in (("abcd", 1), ("dcba", 4)):
        monkeypatch.setattr("cccl_fix.analysis.sema.units.core_count", lambda cores=cores: cores)
        model = model_of(tmp_path)
        answers = model.units.ask(definition(model, name) for name in order)
        assert {d.name for d, found in answers.items() if found.sources} == {"a", "b"}
        assert model.units.is_capped


@pytest.mark.parametrize(
    "reach",
    [
        '#include "{secret}"',
        '#include "../outside/secret.h"',
        "#include <../../../../../../..{secret}>",
        '#define NAME "{secret}"\n#include NAME',
        '#include "link.h"',
        '#include "folder/secret.h"',
        "#include <secret.h>",
        '#if __has_include("{secret}")\n#define LEAKED\n#endif',
        '#if __has_embed("{secret}")\n#define LEAKED\n#endif',
    ],
)
def test_a_confined_unit_sees_nothing_outside_the_checkout(tmp_path, reach):
    outside = write(
        tmp_path / "outside",
        {"secret.h": "#define LEAKED\n", "cuda_runtime.h": "", "crt/host_defines.h": ""},
    )
    code = (
        "\nvoid leak();\nvoid kept();\nvoid user() {\nkept();\n#ifdef LEAKED\nleak();\n#endif\n}\n"
    )
    files = {
        "a.cpp": reach.format(secret=outside / "secret.h") + code,
        "cccl-fix.toml": f'cuda-headers = "{outside}"\ninclude-dirs = ["{outside}"]\n',
    }
    root = write(tmp_path / "checkout", files)
    (root / "link.h").symlink_to(outside / "secret.h")
    (root / "folder").symlink_to(outside)
    model = model_of(root, confine_to=str(root))
    (found,) = model.units.ask([definition(model, "user")]).values()
    assert names(model, found.calls) == {"kept"}


def test_nothing_is_parsed_if_libclang_rejects_its_file_system(tmp_path, monkeypatch):
    monkeypatch.setattr(whole_units, "_file_system", lambda *_: b"{")
    model = model_of(write(tmp_path, {"a.cpp": "void plain() {}\n"}))
    (found,) = model.units.ask([definition(model, "plain")]).values()
    assert not found.sources
    assert model.units.has_failed


@pytest.mark.parametrize("folder", ["caf\u00e9 'x'", "\udcff", "a\\b\tc"])
def test_a_folder_may_have_any_name(tmp_path, folder):
    files = {"a.cpp": '#include "b.h"\nvoid plain() { other(); }\n', "b.h": "void other();\n"}
    model = model_of(write(tmp_path / folder, files))
    (found,) = model.units.ask([definition(model, "plain")]).values()
    assert names(model, found.calls) == {"other"}
    assert found.is_complete


def test_a_computed_include_finds_a_header_of_its_library(tmp_path):
    files = {
        "include/lib/front.h": "#define BACK <lib/back.h>\n#include BACK\n",
        "include/lib/back.h": "void other();\n",
        "a.cpp": "#include <lib/front.h>\nvoid plain() { other(); }\n",
    }
    model = model_of(write(tmp_path, files))
    (found,) = model.units.ask([definition(model, "plain")]).values()
    assert names(model, found.calls) == {"other"}


def toolkit_in(folder):
    write(folder / "include", {"cuda_runtime.h": "", "crt/host_defines.h": ""})
    return str(folder / "include")


def test_the_headers_are_the_builds_then_the_machines_then_the_wheels(tmp_path, monkeypatch):
    of_build, of_machine = toolkit_in(tmp_path / "build"), toolkit_in(tmp_path / "machine")
    of_wheels = toolkit_in(tmp_path / "site/nvidia/cu13")
    entry = {
        "directory": str(tmp_path),
        "file": "a.cu",
        "command": f"{tmp_path}/build/bin/nvcc a.cu",
    }
    write(tmp_path, {"compile_commands.json": json.dumps([entry])})
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "machine"))
    assert merge_settings(tmp_path, Options(build_dir=str(tmp_path))).cuda_headers == of_build
    assert merge_settings(tmp_path, Options()).cuda_headers == of_machine
    monkeypatch.setattr("cccl_fix.workspace.toolkits.toolkits", list)
    assert merge_settings(tmp_path, Options()).cuda_headers == of_wheels


def test_a_confined_run_takes_no_headers_that_the_checkout_names_or_holds(tmp_path, monkeypatch):
    root = tmp_path / "checkout"
    planted = {toolkit_in(folder) for folder in (tmp_path / "named", root / "nvidia/cu13", root)}
    entry = {"directory": str(root), "file": "a.cu", "command": f"{tmp_path}/named/bin/nvcc a.cu"}
    write(
        root,
        {
            "cccl-fix.toml": 'cuda-headers = "../named"',
            "compile_commands.json": json.dumps([entry]),
        },
    )
    monkeypatch.syspath_prepend(root)
    monkeypatch.setenv("CUDA_HOME", str(root))
    assert merge_settings(root, Options()).cuda_headers in planted
    confined = merge_settings(root, Options(confine_to=str(root), build_dir=str(root)))
    assert confined.cuda_headers not in planted
