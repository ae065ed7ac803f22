"""One object gives one result, whatever links it. What cannot be read is never clean."""

import json
from pathlib import Path

import pytest

from cccl_fix.audit import audit
from tests.audit.projects import LINKERS, link
from tests.toolchain import compilers, cuda, run, toolkit_folder

DATA = Path(__file__).parents[1] / "data/audit"
WAYS = {
    "gold": LINKERS["gold"],
    "lld": LINKERS["lld"],
    "mold": LINKERS["mold"],
    "bfd-relr": ("-Wl,-z,pack-relative-relocs",),
    "bfd-ibt": ("-Wl,-z,now,-z,ibtplt,--gc-sections",),
    "lld-relr": (*LINKERS["lld"], "-Wl,--pack-dyn-relocs=relr,-O2,--gc-sections"),
    "lld-rel": (*LINKERS["lld"], "-Wl,-z,rel,-z,keep-text-section-prefix"),
    "mold-relr": (*LINKERS["mold"], "-Wl,-z,now,--pack-dyn-relocs=relr,--gc-sections"),
}


@pytest.fixture(scope="module", params=compilers())
def inputs(request, tmp_path_factory):
    """Objects with every shape that is tested elsewhere, and their toolkit's static runtime."""
    folder, nvcc = tmp_path_factory.mktemp("objects"), request.param
    levels = {"caches": ["-Xcompiler=-O2"], "shapes": [], "untyped": []}
    for name, flags in levels.items():
        cuda(nvcc, "-c", *flags, DATA / f"{name}.cu", cwd=folder, strict=False)
    runtime = Path(toolkit_folder(nvcc, "libcudart_static.a"), "libcudart_static.a")
    return [folder / f"{name}.o" for name in levels], runtime


def outcome(folder, *inputs):
    result = audit([link(folder / name, *inputs) for name in ("a.so", "b.so")])
    assert not result.unread
    found = {(f.rule, i.mangled, bool(i.overridden)) for f in result.faults for i in f.instances}
    return result.binaries[0].runtime, found


@pytest.fixture(scope="module")
def expected(inputs, tmp_path_factory):
    objects, runtime = inputs
    folder = tmp_path_factory.mktemp("bfd")
    return outcome(folder, *objects, runtime), outcome(folder, *objects)


@pytest.mark.parametrize("way", WAYS)
def test_every_linker_gives_the_same_result(way, inputs, expected, tmp_path):
    objects, runtime = inputs
    static, shared = expected
    assert (static[0], shared[0]) == ("static", "libcudart")
    assert len({rule for rule, _, collides in static[1] if collides}) == 4
    assert outcome(tmp_path, *objects, runtime, *WAYS[way]) == static
    assert outcome(tmp_path, *objects, *WAYS[way]) == shared


@pytest.fixture(scope="module")
def harmless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("harmless")
    source = 'static __global__ void own() {}\nextern "C" void run() { own<<<1, 1>>>(); }\n'
    (folder / "own.cu").write_text(source)
    cuda(compilers()[0], "-c", "own.cu", cwd=folder)
    assert audit([link(folder / "plain.so", folder / "own.o")]).passes()
    return folder / "own.o"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-Wl,-z,retpolineplt",), "procedure linkage table"),
        (("-Wl,--pack-dyn-relocs=android",), "relocations"),
        (("-Wl,--no-eh-frame-hdr",), "unwind table"),
    ],
)
def test_code_that_could_not_be_read_is_never_clean(flags, cause, harmless, tmp_path, command):
    library = str(link(tmp_path / "lib.so", harmless, *LINKERS["lld"], *flags))
    for options in ((), ("--fail-on=error",)):
        done = command("audit", library, *options)
        assert done.status == 1
        assert done.out.startswith("Audited 1 file: no findings, but 1 file could not be read.")
        assert cause in " ".join(done.out.split())
    report = json.loads(command("audit", library, "--format=json").out)
    assert (report["unread"], report["binaries"][0]["code_was_read"]) == ([library], False)
    assert command("audit", library, "--ignore=unanalyzed").status == 0


def test_a_runtime_that_is_not_recognized_is_not_passed_over(harmless, faults_object, tmp_path):
    link(tmp_path / "lib.so", harmless, faults_object.with_name("runtime.o"))
    assert "cuda" not in run("nm", "-D", tmp_path / "lib.so")
    result = audit([tmp_path])
    assert [binary.obstacle for binary in result.unread] == ["its CUDA runtime was not recognized"]
    assert not result.passes("error")
