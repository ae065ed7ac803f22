"""Small CUDA libraries on the stand-in runtime, and the ways to ship and run them."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from tests.toolchain import compilers, cuda, run

RUNTIME = Path(__file__).parents[1] / "promises/runtime.cpp"
LINKERS = {
    "bfd": ("-fuse-ld=bfd",),
    "gold": ("-fuse-ld=gold",),
    "lld": ("-fuse-ld=lld", f"-B{Path(shutil.which('ld.lld-16') or 'ld.lld').resolve().parent}"),
    "mold": ("-fuse-ld=mold",),
}
# One fault of each kind that a dynamic linker can cause. Each entry returns 0 if it works.
SOURCE = """\
template <class T> __global__ void fill(T*) {}
static __global__ void own() {}
static __constant__ int table;

template <class K> void launch(K kernel) { kernel<<<1, 1>>>(); }
template <class T> void upload(T& symbol) { cudaMemcpyToSymbol(symbol, "", 1); }
inline bool configured;

#define ENTRY extern "C" __attribute__((visibility("default"))) int
ENTRY exposed_kernel() { fill<<<1, 1>>>((int*) nullptr); return 0; }
ENTRY exposed_kernel_pointer() { launch(own); return 0; }
ENTRY exposed_device_symbol() { upload(table); return 0; }
ENTRY exposed_launch_cache() {
  if (!configured) cudaFuncSetAttribute(own, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  configured = true;
  own<<<1, 1, 65536>>>();
  return 0;
}
"""
_CALLER = """\
import ctypes, sys
mode, entry, *paths = sys.argv[1:]
for library in [ctypes.CDLL(path, getattr(ctypes, mode)) for path in paths]:
    getattr(library, entry.replace("-", "_"))()
"""


def compile_objects(folder, *flags):
    """`SOURCE`, and a runtime of its own."""
    (folder / "faults.cu").write_text(SOURCE)
    cuda(compilers()[0], "-c", *flags, "faults.cu", cwd=folder, strict=False)
    run("g++", "-c", "-fPIC", "-fvisibility=hidden", RUNTIME, cwd=folder)
    return folder / "faults.o", folder / "runtime.o"


def link(path, *inputs, is_module=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_module:
        entry = path.with_suffix(".cpp")
        entry.write_text(f'extern "C" void PyInit_{path.name.split(".")[0]}() {{}}\n')
        inputs = (entry, *inputs)
    run("g++", "-shared", "-fPIC", "-s", "-Wl,--no-as-needed", *inputs, "-o", path)
    return path


def works(rule, mode, *libraries):
    """Whether that rule's entry runs in each library, once all are opened in this mode."""
    command = [sys.executable, "-I", "-S", "-c", _CALLER, mode, rule, *libraries]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode in (0, 3), done.stderr
    return done.returncode == 0


def install(site, package, members):
    """As pip leaves it. `package` is `NAME-VERSION`."""
    for name, built in members.items():
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).write_bytes(built.read_bytes())
    (site / f"{package}.dist-info").mkdir()
    (site / f"{package}.dist-info/RECORD").write_text("".join(f"{name},,\n" for name in members))


def wheel(folder, package, members, python="cp311"):
    path = folder / f"{package}-{python}-{python}-linux_x86_64.whl"
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, built in members.items():
            archive.write(built, name)
    return path
