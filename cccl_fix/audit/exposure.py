"""Finds the symbols at fault in one binary."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from cccl_fix.audit import cuda
from cccl_fix.audit.elf import ElfFile
from cccl_fix.audit.names import demangle, name_of, template_of
from cccl_fix.audit.results import KERNEL, KERNEL_POINTER, PINNED_IMPORT, Binary
from cccl_fix.audit.sources import Sources
from cccl_fix.findings import Finding

if TYPE_CHECKING:
    from cccl_fix.audit.kernel_flow import Effects

_REGISTERED = "The file registers it as a kernel."
# How many levels of calls are read.
_DEEP, _SHALLOW = 12, 3


class Exposure(NamedTuple):
    rule: str
    symbol: str
    evidence: str
    sources: tuple[Finding, ...]
    mangled: str
    demangled: str


def describe(elf: ElfFile) -> Binary:
    can_decode = elf.machine == "x64" and find_spec("iced_x86") is not None
    return Binary(elf.path, elf.is_executable, cuda.runtime_of(elf), can_decode)


def exposures(
    elf: ElfFile, binary: Binary, sources: Sources | None, thorough: bool
) -> Iterator[Exposure]:
    for mangled, version in cuda.pinned_imports(elf).items():
        evidence = f"Toolkits older than {version} lack this import, and cannot load the file."
        includes = sources.of_rule(PINNED_IMPORT) if sources else ()
        yield Exposure(PINNED_IMPORT, mangled, evidence, includes, mangled, mangled)

    def depth_for(name: str) -> int:
        if thorough or cuda.has_function_type(name) or (sources and sources.may_name(name)):
            return _DEEP
        # `const void*` is rarely a kernel, and a C name does not show its parameters at all.
        return _SHALLOW if "PKv" in name or not name.startswith("_Z") else 0

    kernels = cuda.exported_kernels(elf)
    flow = None
    if binary.runtime and binary.code_was_read:
        from cccl_fix.audit.kernel_flow import KernelFlow
        from cccl_fix.audit.machine_code import MachineCode

        code = MachineCode(elf, binary.runtime == cuda.STATIC_RUNTIME)
        flow = KernelFlow(code, depth_for)

    short_names: dict[str | None, str] = {}
    for mangled in elf.exports:
        if mangled in kernels:
            # Only a source could tell apart the instances of one template, which may be thousands.
            template = None if sources else template_of(mangled)
            if template and template in short_names:
                symbol = short_names[template]
                yield Exposure(KERNEL, symbol, _REGISTERED, (), mangled, demangle(mangled))
                continue
            for exposure in _named(mangled, KERNEL, _REGISTERED, sources):
                short_names[template] = exposure.symbol
                yield exposure
        elif (depth := depth_for(mangled)) and not cuda.is_generated(mangled):
            address = elf.functions.get(mangled)
            effects = flow.of_export(address, depth) if flow and address is not None else None
            yield from _judged(mangled, effects, sources)


def _judged(mangled: str, effects: "Effects | None", sources: Sources | None) -> Iterator[Exposure]:
    if effects and effects.kernels:
        uses = ", ".join(sorted(set(effects.kernels.values())))
        evidence = f"Its machine code hands an argument to {uses}."
        yield from _named(mangled, KERNEL_POINTER, evidence, sources)
    elif sources and sources.may_name(mangled) and not (effects and effects.callbacks):
        yield from _named(mangled, None, "", sources)


def _named(
    mangled: str, rule: str | None, evidence: str, sources: Sources | None
) -> Iterator[Exposure]:
    """Without `rule`, the symbol is at fault only if the source says so."""
    demangled = demangle(mangled)
    name = name_of(demangled.replace(cuda.CLANG_STUB_PREFIX, ""))
    if found := sources.of_symbol(name, rule) if sources else ():
        evidence = evidence or f"The source shows it: {found[0].message.rstrip('.')}."
        yield Exposure(found[0].rule, found[0].symbol, evidence, found, mangled, demangled)
    elif rule:
        yield Exposure(rule, name.short, evidence, (), mangled, demangled)
