"""In each configuration of the CMake example, the findings agree with `nm` and with a run."""

import subprocess

import pytest

from tests import projects, toolchain
from tests.proof.builds import configured_example

CONFIGURATIONS = {
    "default": [],
    "hidden": ["-DCMAKE_CUDA_VISIBILITY_PRESET=hidden"],
    "rdc": ["-DCMAKE_CUDA_SEPARABLE_COMPILATION=ON"],
    "script": [
        f"-DCMAKE_{kind}_LINKER_FLAGS=-Wl,--version-script={{root}}/acme.map"
        for kind in ("SHARED", "MODULE")
    ],
}
SCRIPT = '{ global: plugin_main; extern "C++" { acme::run*; }; local: *; };'
PRIVATE = ("acme::launch", "acme::warm_up", "acme::count")


def exported(root):
    toolchain.run("cmake", "--build", "build", "--parallel", "1", cwd=root)
    names = [
        n for lib in ("acme", "plugin") for n in toolchain.exports(root / f"build/lib{lib}.so")
    ]
    return {symbol for symbol in PRIVATE if any(f" {symbol}<" in name for name in names)}


def runs(root):
    return toolchain.attempt(root / "build/tool", root / "build/libplugin.so").status == 0


@pytest.mark.slow
@pytest.mark.parametrize("nvcc", toolchain.compilers())
@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_findings_in_private_code_are_those_that_the_build_shows(name, nvcc, tmp_path):
    projects.write(tmp_path, {"acme.map": SCRIPT})
    settings = [setting.format(root=tmp_path) for setting in CONFIGURATIONS[name]]
    build = configured_example(tmp_path, nvcc, *settings)
    found = {
        f.symbol for f in projects.check(tmp_path, build_dir=build, check_sources=False).findings
    }
    assert found & set(PRIVATE) == exported(tmp_path)
    assert ("acme::launch" in found) == (not runs(tmp_path))
    assert ("acme::primes" in found) == (name == "rdc")
    assert "acme::clear" in found

    assert projects.apply(tmp_path, build_dir=build, check_sources=False).remaining.is_clean
    assert not exported(tmp_path)
    assert runs(tmp_path)


@pytest.mark.slow
def test_the_patch_for_a_fetched_dependency_applies_in_its_folder(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configured_example(tmp_path, toolchain.compilers()[0])
    subprocess.run(["git", "init", "--quiet"], check=True)
    assert "`-p build` judges private code" in " ".join(command().out.split())
    *words, _, _ = command("-p", "build").out.splitlines()[-1].split()
    assert words == ["cccl-fix", "--diff", "build/_deps/tiny-src"]
    patch = command(*words[1:]).out
    subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=words[-1], check=True)
    assert "tiny" not in command("-p", "build").out
