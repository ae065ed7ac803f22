"""Which files collide, and which flags cure it, held to what the dynamic linker does."""

import pytest

from cccl_fix.audit import audit
from cccl_fix.audit.remedies import HIDE, KEEP_OWN_COPIES
from tests.audit.projects import compile_objects, install, link, wheel, works
from tests.toolchain import compilers, cuda, run

CACHE = "exposed-launch-cache"
RULES = {"exposed-kernel", "exposed-kernel-pointer", "exposed-device-symbol", CACHE}
# The stand-in runtime cannot tell that a kernel ran in the wrong library.
FAILING = RULES - {"exposed-kernel"}


def colliding(*paths):
    return {fault.rule for fault in audit(paths).faults if fault.collides}


def failing(mode, *libraries):
    return {rule for rule in RULES if not works(rule, mode, *libraries)}


def pair(folder, *inputs, is_module=False):
    return [link(folder / f"{name}.so", *inputs, is_module=is_module) for name in "ab"]


@pytest.fixture
def runnable(faults_object):
    return faults_object, faults_object.with_name("runtime.o")


def test_libraries_share_every_export(faults_object, runnable, tmp_path):
    assert failing("RTLD_GLOBAL", *pair(tmp_path / "run", *runnable)) >= FAILING
    libraries = pair(tmp_path / "lib", faults_object)
    assert colliding(*libraries) == colliding(tmp_path / "lib") == RULES


def test_modules_share_only_unique_objects(faults_object, runnable, tmp_path):
    assert failing("RTLD_LOCAL", *pair(tmp_path / "run", *runnable, is_module=True)) == {CACHE}
    modules = pair(tmp_path / "lib", faults_object, is_module=True)
    assert colliding(*modules) == colliding(tmp_path / "lib") == {CACHE}
    assert {fault.rule for fault in audit(modules).faults} == RULES


def test_the_dependencies_of_one_module_share_a_scope(faults_object, tmp_path):
    a, b = (link(tmp_path / f"lib{n}.so", faults_object, f"-Wl,-soname=lib{n}.so") for n in "ab")
    link(tmp_path / "first.so", a, is_module=True)
    link(tmp_path / "second.so", b, is_module=True)
    assert colliding(tmp_path) == {CACHE}

    link(tmp_path / "third.so", b, link(tmp_path / "libplain.so", a), is_module=True)
    result = audit([tmp_path])
    (kernel,) = (fault for fault in result.faults if fault.rule == "exposed-kernel")
    assert kernel.instances[0].overridden == ((str(a), str(b)),)
    assert result.passed_over == 4


def test_a_module_wins_over_its_dependency(faults_object, tmp_path):
    library = link(tmp_path / "liba.so", faults_object, "-Wl,-soname=liba.so")
    module = link(tmp_path / "module.so", faults_object, library, is_module=True)
    pairs = {fault.instances[0].overridden for fault in audit([library, module]).faults}
    assert pairs == {((str(library), str(module)),)}


def test_a_package_binds_its_library_before_another_needs_it(faults_object, tmp_path):
    library = link(tmp_path / "libbase.so", faults_object, "-Wl,-soname=libbase.so")
    user = link(tmp_path / "user.so", faults_object, library, is_module=True)
    loader = link(tmp_path / "loader.so", library, is_module=True)
    for site, modules in (("bare", {}), ("loading", {"base/loader.so": loader})):
        install(tmp_path / site, "base-1", {"base/libbase.so": library} | modules)
        install(tmp_path / site, "user-1", {"user/user.so": user})
    assert colliding(tmp_path / "bare") == RULES
    assert colliding(tmp_path / "loading") == {CACHE}


def test_copies_of_one_library_do_not_collide(faults_object, tmp_path):
    assert not colliding(*pair(tmp_path, faults_object, "-Wl,-soname=libsame.so.1"))


def test_the_modules_of_two_packages_collide_whatever_their_soname(faults_object, tmp_path):
    built = link(tmp_path / "_C.so", faults_object, "-Wl,-soname=_C.so", is_module=True)
    for name in ("one", "two"):
        install(tmp_path / "site", f"{name}-1", {f"{name}/_C.so": built})
    assert colliding(tmp_path / "site") == {CACHE}
    install(tmp_path / "single", "one-1", {"one/a/_C.so": built, "one/b/_C.so": built})
    assert colliding(tmp_path / "single") == {CACHE}


@pytest.mark.parametrize(
    ("first", "second", "collide"),
    [
        ("sm90/_C.so", "sm100a/_C.so", False),
        ("cu12/ops/_C.so", "cu13/ops/_C.so", False),
        ("sm90/gemm.so", "sm100/attention.so", True),
        ("conv1/_C.so", "conv2/_C.so", True),
        ("cu12/_C.so", "sm90/_C.so", True),
    ],
)
def test_a_package_imports_one_of_its_builds(module, tmp_path, first, second, collide):
    install(tmp_path, "one-1", {f"one/{first}": module, f"one/{second}": module})
    assert bool(colliding(tmp_path)) == collide
    install(tmp_path, "two-1", {f"two/{first}": module})
    assert colliding(tmp_path) == {CACHE}


def test_what_an_executable_copies_from_a_library_is_no_second_copy(faults_object, tmp_path):
    library = link(tmp_path / "liba.so", faults_object, faults_object.with_name("runtime.o"))
    (tmp_path / "main.cpp").write_text("extern bool configured;\nint main() { return configured; }")
    run("g++", "main.cpp", library, "-o", "main", cwd=tmp_path)
    assert "_COPY" in run("readelf", "-r", tmp_path / "main")
    shared = link(tmp_path / "libb.so", faults_object)
    faults = audit([tmp_path / "main", shared]).faults
    assert [fault.collides for fault in faults if fault.rule == CACHE] == [False]


def test_what_no_process_holds_together_does_not_collide(module, tmp_path):
    versions = [wheel(tmp_path, f"one-{number}", {"one/m.so": module}) for number in (1, 2)]
    assert not colliding(*versions)
    old = wheel(tmp_path, "old-1", {"m.cpython-310-x86_64-linux-gnu.so": module}, "cp310")
    new = wheel(tmp_path, "new-1", {"m.cpython-311-x86_64-linux-gnu.so": module})
    assert not colliding(old, new)
    assert colliding(versions[0], new) == {CACHE}
    assert not colliding(versions[0], wheel(tmp_path, "other-1", {"m.so": module}, "cp312"))
    assert not colliding(*(wheel(tmp_path, name, {"m.so": module}) for name in ("a.b-1", "a_b-2")))
    for minor in (11, 12):
        site = tmp_path / f"lib/python3.{minor}/site-packages"
        install(site, f"for{minor}-1", {"m.so": module})
    assert not colliding(tmp_path / "lib")


@pytest.mark.parametrize("flags", [HIDE, KEEP_OWN_COPIES])
def test_each_recommended_flag_cures_every_fault(flags, tmp_path):
    objects = compile_objects(tmp_path, *flags.split())
    for name, inputs in (("run", objects), ("lib", objects[:1])):
        (tmp_path / name).mkdir()
        for file in ("a.so", "b.so"):
            linking = ("-shared", "-cudart=none", *flags.split())
            cuda(compilers()[0], *linking, *inputs, "-o", tmp_path / name / file, strict=False)
    for mode in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        assert not failing(mode, tmp_path / "run/a.so", tmp_path / "run/b.so")
    assert not colliding(tmp_path / "lib")
    assert bool(audit([tmp_path / "lib"]).faults) == (flags != HIDE)


def test_binding_to_its_own_symbols_does_not_keep_a_unique_object(
    faults_object, runnable, tmp_path
):
    assert failing("RTLD_GLOBAL", *pair(tmp_path / "run", *runnable, "-Wl,-Bsymbolic")) == {CACHE}
    assert colliding(*pair(tmp_path / "lib", faults_object, "-Wl,-Bsymbolic")) == {CACHE}
