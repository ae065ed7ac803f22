"""One static library with relocatable device code, in two shared ones."""

import pytest

from cccl_fix.audit import audit
from cccl_fix.audit.remedies import BIND_TO_ITSELF, HIDE
from tests.audit.projects import link, works
from tests.projects import write
from tests.toolchain import compilers, cuda, run

KERNEL = "static __global__ void own() {}\n"
COMMON = KERNEL + "void common() { own<<<1, 1>>>(); }\n"
USER = KERNEL + 'void common();\nextern "C" void entry() { own<<<1, 1>>>(); common(); }\n'


@pytest.fixture(scope="module", params=compilers())
def build(request, faults_object, tmp_path_factory):
    """Links both libraries, with a stand-in runtime each or with none."""
    nvcc = request.param
    sources = {"common.cu": COMMON, "a.cu": USER, "b.cu": USER}
    folder = write(tmp_path_factory.mktemp("rdc"), sources)
    cuda(nvcc, "-dc", *sources, cwd=folder, strict=False)
    run("ar", "rc", "libcommon.a", "common.o", cwd=folder)

    def libraries(into, *, device_link=(), host_link=(), runs=False):
        into.mkdir(exist_ok=True)
        for name in "ab":
            code = (folder / f"{name}.o", folder / "libcommon.a")
            linked = into / f"{name}.dlink.o"
            cuda(nvcc, "-dlink", *device_link, *code, "-o", linked, strict=False)
            runtime = [faults_object.with_name("runtime.o")] * runs
            yield link(into / f"{name}.so", linked, *code, *runtime, *host_link)

    return lambda *arguments, **options: list(libraries(*arguments, **options))


def test_the_second_library_s_kernels_are_not_registered(build, tmp_path, command):
    assert not works("entry", "RTLD_GLOBAL", *build(tmp_path / "run", runs=True))
    first, second = build(tmp_path / "lib")
    (fault,) = audit([first, second]).faults
    (instance,) = fault.instances
    assert (fault.rule, fault.severity) == ("exposed-rdc-registration", "error")
    assert "common_cu" in instance.mangled
    assert instance.overridden == ((str(second), str(first)),)

    done = command("audit", str(first), str(second), "--fail-on=error")
    assert done.status == 1
    assert HIDE in done.out
    assert BIND_TO_ITSELF in done.out
    assert audit([first]).passes()


@pytest.mark.parametrize(
    "flags",
    [{"device_link": [HIDE]}, {"host_link": BIND_TO_ITSELF.split("=")}],
    ids=["hidden", "symbolic"],
)
def test_each_recommended_flag_cures_it(flags, build, tmp_path):
    assert works("entry", "RTLD_GLOBAL", *build(tmp_path / "run", runs=True, **flags))
    assert audit(build(tmp_path / "lib", **flags)).passes()


def test_modules_keep_their_own_registrations(build, tmp_path):
    assert works("entry", "RTLD_LOCAL", *build(tmp_path / "run", runs=True))
    libraries = build(tmp_path / "lib")
    assert audit([path.rename(path.with_suffix(".abi3.so")) for path in libraries]).passes()
