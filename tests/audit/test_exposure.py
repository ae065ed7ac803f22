"""`cccl-fix audit` on libraries that real compilers made."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cccl_fix.audit import audit
from cccl_fix.cli.main import main
from cccl_fix.errors import CcclFixError
from tests.projects import write
from tests.toolchain import compilers, cuda, run

SHAPES = Path(__file__).parents[1] / "data/audit/shapes.cu"
KERNELS = {"plain_kernel", "c_kernel", "demo::template_kernel"}
LAUNCHERS = set(re.findall(r"\bbad_\w+", SHAPES.read_text()))


def link(objects, library, *flags, nvcc=None):
    cuda(nvcc or compilers()[0], "-shared", objects, *flags, "-o", library, strict=False)
    return library


def symbols(result, rule):
    return {fault.symbol for fault in result.faults if fault.rule == rule}


def launchers(result):
    return {symbol.split("::")[-1] for symbol in symbols(result, "exposed-kernel-pointer")}


@pytest.fixture(scope="module")
def shapes_object(tmp_path_factory):
    objects = tmp_path_factory.mktemp("shapes") / "shapes.o"
    cuda(compilers()[0], "-c", SHAPES, "-o", objects, strict=False)
    return objects


@pytest.fixture(scope="module")
def shapes(shapes_object):
    return link(shapes_object, shapes_object.with_name("libshapes.so"))


@pytest.mark.parametrize("nvcc", compilers())
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O3,-fno-plt,-fcf-protection"])
def test_kernel_pointers_are_told_from_callbacks_of_the_same_type(nvcc, flags, tmp_path):
    objects = tmp_path / "shapes.o"
    optimized = [] if flags == "-O0" else [flags.split(",")[0], "-Xcompiler", flags]
    cuda(nvcc, "-c", SHAPES, *optimized, "-o", objects, strict=False)
    for library_flags in (["-cudart=static"], ["-cudart=static", "-Xlinker=-s"], ["-cudart=none"]):
        result = audit([link(objects, tmp_path / "lib.so", *library_flags, nvcc=nvcc)])
        assert launchers(result) == LAUNCHERS
        assert symbols(result, "exposed-kernel") == KERNELS
        is_static = "-cudart=static" in library_flags
        assert result.binaries[0].runtime == ("static" if is_static else "libcudart")


def test_thorough_reads_functions_whatever_their_types(shapes):
    assert launchers(audit([shapes], thorough=True)) == LAUNCHERS | {"only_when_thorough"}


def test_a_kernel_that_takes_a_device_lambda_is_found(tmp_path):
    source = """
        template <class F> __global__ void each(F f) { f(); }
        template <class F> void each(F f, int blocks) { each<<<blocks, 1>>>(f); }
        inline void fill(int* p) { each([=] __device__ { *p = 1; }, 1); }
        void use(int* p) { fill(p); }
    """
    library = link(
        write(tmp_path, {"a.cu": source}) / "a.cu", tmp_path / "a.so", "--extended-lambda"
    )
    ((instance,),) = (fault.instances for fault in audit([library]).faults)
    assert re.fullmatch(r"void each<.*>\(__nv_dl_wrapper_t<.*>\)", instance.demangled)


def test_hidden_visibility_is_clean(tmp_path, capsys):
    library = link(SHAPES, tmp_path / "lib.so", "-Xcompiler=-fvisibility=hidden")
    assert main(["audit", str(library)]) == 0
    assert "no findings" in capsys.readouterr().out


def test_collisions_come_first_and_the_first_library_wins(shapes, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(shapes, "liba.so")
    other = "namespace demo { inline namespace __2 {\n"
    other += "template <class K> void bad_launch(K k, int* p) { k<<<1, 1>>>(p); } } }\n"
    other += "__global__ void another(int*) {}\nvoid go(int* p) { demo::bad_launch(another, p); }\n"
    link(write(tmp_path, {"b.cu": other}) / "b.cu", "libb.so")

    for first, second in (("liba.so", "libb.so"), ("libb.so", "liba.so")):
        assert main(["audit", first, second, "--format", "json"]) == 1
        collision, *rest = json.loads(capsys.readouterr().out)["findings"]
        assert collision["symbol"] == "demo::bad_launch"
        assert collision["instances"][0]["overridden"] == [{"file": second, "by": first}]
        assert rest and not any(finding["collides"] for finding in rest)

    main(["audit", "liba.so", "libb.so"])
    text = " ".join(capsys.readouterr().out.split("\n\n")[1].split())
    assert text.startswith("collision: demo::bad_launch [exposed-kernel-pointer]")
    assert "liba.so wins: libb.so uses it instead of its own, and each has its own CUDA" in text


@pytest.mark.parametrize(
    ("flags", "collides"),
    [
        ((), True),
        (("-Xlinker=-Bsymbolic",), False),
        (("-Xlinker=-Bsymbolic-functions",), False),
        (("-Xlinker=--default-symver",), False),
    ],
)
def test_a_collision_is_what_the_dynamic_linker_does(flags, collides, shapes_object, tmp_path):
    names = ("liba.so", "libb.so")
    libraries = [link(shapes_object, tmp_path / n, f"-Xlinker=-soname={n}", *flags) for n in names]
    write(tmp_path, {"main.cpp": "int main() {}\n"})
    linking = ("-Wl,--no-as-needed", *libraries, f"-Wl,-rpath,{tmp_path}")
    run("g++", "main.cpp", *linking, "-o", "main", cwd=tmp_path)
    bindings = run("env", "LD_DEBUG=bindings", "LD_BIND_NOW=1", tmp_path / "main")
    taken = set(re.findall(r"libb\.so \[0\] to \S+liba\.so \[0\]: normal symbol `(\w+)'", bindings))

    instances = [i for fault in audit(libraries).faults for i in fault.instances]
    overridden = {instance.mangled for instance in instances if instance.overridden}
    assert overridden == taken & {instance.mangled for instance in instances}
    assert bool(overridden) == collides


def test_an_executable_wins_wherever_it_is_named(shapes, shapes_object, tmp_path):
    write(tmp_path, {"main.cpp": "int main() {}\n"})
    flags = ("-Xlinker=--export-dynamic", "-o", "main")
    cuda(compilers()[0], "main.cpp", shapes_object, *flags, cwd=tmp_path, strict=False)
    result = audit([shapes, tmp_path / "main"])
    assert [binary.is_executable for binary in result.binaries] == [True, False]
    assert result.faults[0].instances[0].overridden == ((str(shapes), str(tmp_path / "main")),)


def test_a_library_does_not_collide_with_a_link_to_itself(shapes, tmp_path):
    (tmp_path / "libshapes.so.1").symlink_to(shapes)
    result = audit([shapes, tmp_path / "libshapes.so.1"])
    assert len(result.binaries) == 1
    assert not any(fault.collides for fault in result.faults)


def test_only_an_import_of_a_later_minor_version_is_pinned(tmp_path):
    names = ("__nvJitLinkCreate_12_9", "__nvJitLinkDestroy_12_0", "nvJitLinkComplete", "md_4_5")
    calls = "".join(f"void {name}(void); void use{name}(void) {{ {name}(); }}\n" for name in names)
    write(tmp_path, {"jit.c": calls})
    run("gcc", "-shared", "-fPIC", "jit.c", "-o", "jit.so", cwd=tmp_path)
    (fault,) = audit([tmp_path / "jit.so"]).faults
    assert (fault.rule, fault.symbol) == ("versioned-inline-wrapper", names[0])
    assert "12.9" in fault.evidence


def test_it_needs_no_tool_and_loads_nothing(tmp_path):
    trap = '#include <stdio.h>\n__attribute__((constructor)) void f() { fopen("loaded", "w"); }\n'
    write(tmp_path, {"trap.c": trap})
    run("gcc", "-shared", "-fPIC", "trap.c", "-o", "trap.so", cwd=tmp_path)
    command = [sys.executable, "-m", "cccl_fix", "audit", "./trap.so"]
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": ""}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "has no CUDA runtime" in done.stdout
    assert not (tmp_path / "loaded").exists()


def test_other_machines_code_is_not_claimed_to_be_read(shapes, tmp_path, capsys):
    data = bytearray(shapes.read_bytes())
    data[18] = 183  # e_machine: AArch64
    library = write(tmp_path, {"arm.so": bytes(data)}) / "arm.so"
    assert {fault.symbol for fault in audit([library]).faults} == KERNELS
    assert main(["audit", str(library), "--fail-on=error"]) == 1
    assert "was not read" in " ".join(capsys.readouterr().out.split())


def test_what_is_no_library_gets_a_clear_error(shapes, shapes_object, tmp_path, capsys):
    whole = shapes.read_bytes()
    files = {"empty": "", "text": "INPUT(-lc)\n", "header": whole[:40], "half": whole[:400_000]}
    write(tmp_path, files | {"nearly": whole[:-1], "object": shapes_object.read_bytes()})
    run("ar", "rc", "archive", shapes_object, cwd=tmp_path)
    run("objcopy", "--only-keep-debug", shapes, "debug", cwd=tmp_path)
    os.mkfifo(tmp_path / "pipe")
    for name, cause in {
        "empty": "not an ELF file",
        "text": "not an ELF file",
        "header": "truncated",
        "half": "truncated",
        "nearly": "truncated",
        "object": "link it first",
        "archive": "static archive",
        "debug": "only debug information",
        "pipe": "not a regular file",
        "missing": "No such file",
    }.items():
        assert main(["audit", str(shapes), str(tmp_path / name)]) == 2
        output = capsys.readouterr()
        assert output.out == ""
        assert re.fullmatch(f"cccl-fix: error: {tmp_path / name}: .*{cause}.*\n", output.err)


@pytest.mark.slow
def test_a_damaged_file_is_read_or_refused(shapes_object, tmp_path):
    whole = link(shapes_object, tmp_path / "lib.so", "-cudart=none", "-Xlinker=-s").read_bytes()
    chance = random.Random(0)
    refused = 0
    for _ in range(150):
        data = bytearray(whole)
        for low, high in ((4, 20_000), (len(data) - 2_200, len(data))):
            for _ in range(chance.randrange(12)):
                data[chance.randrange(low, high)] = chance.randrange(256)
        try:
            audit([write(tmp_path, {"damaged.so": bytes(data)}) / "damaged.so"])
        except CcclFixError:
            refused += 1
    assert 0 < refused < 150
