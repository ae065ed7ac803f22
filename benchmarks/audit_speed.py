"""Times `cccl-fix audit` against `nm -DC` on libraries with 100,000 dynamic symbols.

The target is twice nm's time plus one second, in under 500 MB. Each library is made with nvcc,
and has the static runtime, real kernels and real launchers. Its other symbols are assembled
functions of a few instructions with one call, under template names of about 150 characters.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests import toolchain

SHAPES = Path(toolchain.__file__).parent / "data/audit/shapes.cu"
MOST_MEGABYTES = 500
# Of every 100 symbols, how many are kernels, and how many take a function pointer.
MIXES = {
    "few faults": (0, 1),
    "many faults": (10, 10),
    "all kernels": (100, 0),
    "all pointers": (0, 100),
}


def mangled(number, parameter):
    name = f"algorithm{number % 2000}"
    policy = f"NS0_6PolicyILi{number}ESt4pairIPKfSt6vectorIlSaIlEEEEE"
    iterator = "NS0_18transform_iteratorINS0_10device_ptrIdEENS0_8identityIdEEEE"
    return f"_ZN7example6detail{len(name)}{name}I{policy}{iterator}EEvT_T0_{parameter}"


def assembly(symbols, kernels, takers):
    """Half of the functions that take a pointer launch it. The other half call it."""
    for number in range(symbols):
        is_kernel = number % 100 < kernels
        takes_pointer = kernels <= number % 100 < kernels + takers
        name = mangled(number, "PFvPiE" if takes_pointer else "m")
        call = "cudaLaunchKernel@PLT" if number // 100 % 2 and takes_pointer else "*%rdi"
        yield f".text\n.weak {name}\n.type {name},@function\n{name}:\n.cfi_startproc\n"
        yield "push %rbp\nmov %rsp,%rbp\nsub $32,%rsp\nmov %rdi,-8(%rbp)\nmov %rsi,-16(%rbp)\n"
        yield f"mov -16(%rbp),%rsi\nmov -8(%rbp),%rdi\ncall {call}\nleave\nret\n.cfi_endproc\n"
        yield f".size {name},.-{name}\n"
        if is_kernel:
            yield f'.section .rodata\n.string "{name}"\n'
    yield '.section .note.GNU-stack,"",@progbits\n'


def measure(command):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(label, library, runs):
    commands = (["nm", "-DC", library], [sys.executable, "-m", "cccl_fix", "audit", library])
    nm, audit = zip(*([measure(c) for c in commands] for _ in range(runs)), strict=True)
    baseline, seconds = (statistics.median(s for s, _ in turns) for turns in (nm, audit))
    limit, megabytes = 2 * baseline + 1, max(peak for _, peak in audit)
    is_met = seconds <= limit and megabytes < MOST_MEGABYTES
    print(
        f"{label}: nm {baseline:.2f} s, audit {seconds:.2f} s (limit {limit:.2f} s), "
        f"{megabytes:.0f} MB: {'met' if is_met else 'MISSED'}",
        flush=True,
    )
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", help="time these instead")
    parser.add_argument("--symbols", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    results = [compare(path, path, arguments.runs) for path in arguments.libraries]
    for label, mix in () if arguments.libraries else MIXES.items():
        with tempfile.TemporaryDirectory() as folder:
            with open(f"{folder}/symbols.s", "w") as file:
                file.writelines(assembly(arguments.symbols, *mix))
            toolchain.run("g++", "-c", "symbols.s", cwd=folder)
            inputs = ("-shared", SHAPES, "symbols.o", "-Xlinker", "-s", "-o", "large.so")
            toolchain.cuda(toolchain.compilers()[0], *inputs, cwd=folder, strict=False)
            results.append(compare(label, f"{folder}/large.so", arguments.runs))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
