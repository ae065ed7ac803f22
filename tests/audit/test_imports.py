"""Imports against the installed CUDA libraries, held to what the dynamic linker does."""

import json
import subprocess
import sys

import pytest

from cccl_fix.audit import audit
from tests.audit.projects import install, wheel
from tests.projects import write
from tests.toolchain import run, wheels

JIT = "libnvJitLink.so.12"
OLD = ("__nvJitLinkCreate_12_0", "__nvJitLinkCreate_12_1")
NEW = ("__nvJitLinkCreate_12_4", "__nvJitLinkDestroy_12_4")


def provider(folder, soname, names, *, has_versions=True):
    write(folder, {"lib.c": "".join(f"void {name}(void) {{}}\n" for name in names)})
    flags = [f"-Wl,-soname={soname}", *["-Wl,--default-symver"] * has_versions]
    run("gcc", "-shared", "-fPIC", "lib.c", *flags, "-o", soname, cwd=folder)
    return folder / soname


def user(folder, names, *linking, attribute=""):
    calls = (f"{attribute} void {n}(void); void use{n}(void) {{ {n}(); }}\n" for n in names)
    write(folder, {"user.c": "".join(calls)})
    flags = ("-shared", "-fPIC", "-Wl,--no-as-needed")
    run("gcc", *flags, "user.c", *linking, "-o", "libuser.so", cwd=folder)
    return folder / "libuser.so"


def load(*libraries):
    """What the dynamic linker complains of."""
    code = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"
    command = [sys.executable, "-I", "-S", "-c", code, *libraries]
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


def words(text):
    return " ".join(text.split())


@pytest.fixture
def built(tmp_path):
    old = provider(tmp_path / "old", JIT, OLD)
    new = provider(tmp_path / "new", JIT, OLD + NEW)
    return user(tmp_path / "user", (OLD[0], *NEW), new), old, new


def environment(site, library, copy, version):
    install(site, "sparse-1.0", {"sparse/libuser.so": library})
    install(site, f"nvidia_nvjitlink_cu12-{version}", {f"nvidia/lib/{JIT}": copy})
    return str(site)


def test_a_library_that_is_too_old_is_an_error_with_both_versions(built, tmp_path, command):
    library, old, _ = built
    assert "undefined symbol: __nvJitLink" in load(old, library)
    site = environment(tmp_path / "site", library, old, "12.1.105")
    done = command("audit", site, "--fail-on=error")
    assert done.status == 1
    assert "1 broken now (error)" in done.out
    assert "It gets version 12.1.105" in words(done.out)
    assert "pip install --upgrade 'nvidia-nvjitlink-cu12>=12.4,<13'\n" in done.out

    (finding,) = json.loads(command("audit", site, "--format=json").out)["findings"]
    assert (finding["verdict"], finding["severity"]) == ("broken", "error")
    assert finding["library"]["missing"] == list(NEW)
    assert finding["library"]["installed_version"] == "12.1.105"


def test_a_pinned_library_that_loads_is_one_warning(built, tmp_path, command):
    library, _, new = built
    assert not load(new, library)
    site = environment(tmp_path / "site", library, new, "12.4.127")
    done = command("audit", site)
    assert (done.status, done.out.count("pinned: ")) == (1, 1)
    assert "loads here: it gets version 12.4.127" in words(done.out)
    assert "2 imports, in" in done.out
    assert command("audit", site, "--fail-on=error").status == 0


def test_without_the_library_nothing_is_called_broken(built):
    (fault,) = audit([built[0]]).faults
    assert (fault.verdict, fault.library.path) == ("pinned", None)


def test_outside_a_package_the_library_itself_tells_its_version(built, tmp_path):
    library, old, _ = built
    assert audit([library, old]).faults[0].library.installed_version == "12.1"
    old.with_name(f"{JIT}.1.105").symlink_to(old)
    assert audit([library, old.parent]).faults[0].library.installed_version == "12.1.105"


def test_of_several_copies_the_search_path_decides(built, tmp_path):
    _, old, new = built
    assert [fault.verdict for fault in audit([tmp_path]).faults] == ["pinned"]
    for copy, verdict in ((old, "broken"), (new, "pinned")):
        library = user(tmp_path / "user", NEW, new, f"-Wl,-rpath,$ORIGIN/../{copy.parent.name}")
        assert bool(load(library)) == (verdict == "broken")
        assert [fault.verdict for fault in audit([tmp_path]).faults] == [verdict]


@pytest.mark.parametrize("has_versions", [True, False])
def test_an_import_with_no_version_in_its_name(has_versions, tmp_path, command):
    names = ("ncclAllReduce", "ncclCommShrink")
    old = provider(tmp_path / "old", "libnccl.so.2", names[:1], has_versions=has_versions)
    new = provider(tmp_path / "new", "libnccl.so.2", names, has_versions=has_versions)
    library = user(tmp_path / "user", names, new)
    assert "undefined symbol: ncclCommShrink" in load(old, library)
    assert audit([library, new]).passes()

    metadata = write(tmp_path, {"METADATA": "Requires-Dist: nvidia_nccl-cu12 (>=2.27) ; os\n"})
    members = {"libuser.so": library, "train-1.dist-info/METADATA": metadata / "METADATA"}
    train = wheel(tmp_path, "train-1", members)
    nccl = wheel(tmp_path, "nvidia_nccl_cu12-2.21.5", {"libnccl.so.2": old})
    done = command("audit", str(train), str(nccl))
    assert done.status == 1
    assert "broken: train 1 (libuser.so) [missing-import]" in done.out
    assert "lacks ncclCommShrink. It gets version 2.21.5" in words(done.out)
    assert "pip install --upgrade 'nvidia-nccl-cu12>=2.27'" in done.out
    assert command("audit", str(train), str(nccl), "--ignore=missing-import").status == 0


def test_what_is_weak_or_comes_from_elsewhere_is_not_missing(tmp_path):
    nccl = provider(tmp_path / "nccl", "libnccl.so.2", ["ncclAllReduce"], has_versions=False)
    shim = provider(tmp_path / "shim", "libshim.so", ["ncclExtra"], has_versions=False)
    weak = user(tmp_path / "weak", ["ncclLater"], nccl, attribute="__attribute__((weak))")
    shimmed = user(tmp_path / "shimmed", ["ncclExtra"], nccl, shim)
    assert not load(nccl, shim, weak, shimmed)
    assert audit([tmp_path]).passes()


@pytest.mark.slow
@pytest.mark.parametrize(("version", "verdict"), [("12.1.105", "broken"), ("12.4.127", "pinned")])
def test_cusparse_with_two_releases_of_nvjitlink(version, verdict):
    folders = (
        wheels(f"nvidia-nvjitlink-cu12=={version}"),
        wheels("nvidia-cusparse-cu12==12.3.1.170"),
    )
    assert bool(load(*(next(f.rglob("*.so.12")) for f in folders))) == (verdict == "broken")
    (fault,) = audit(folders).faults
    assert fault.verdict == verdict
    assert (fault.library.installed_version, fault.library.needed_version) == (version, "12.4")
