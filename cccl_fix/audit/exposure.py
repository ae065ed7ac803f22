"""Finds the symbols at fault in one binary."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

from cccl_fix.analysis.kernels.runtime import SYMBOL_FUNCTIONS
from cccl_fix.audit import cuda
from cccl_fix.audit.results import DEVICE_SYMBOL, KERNEL, KERNEL_POINTER, LAUNCH_CACHE, REGISTRATION
from cccl_fix.audit.sources import SourceFindings
from cccl_fix.binary.elf import ElfFile
from cccl_fix.binary.names import demangle, name_of, template_of
from cccl_fix.findings import Finding

if TYPE_CHECKING:
    from cccl_fix.audit.kernel_flow import Effects

_REGISTERED = "The file registers it as a kernel."
_DECIDES = "The machine code tests this variable to decide whether to configure a kernel."
_LINKED = (
    "The same relocatable device code (RDC) is linked into several files, as a static library "
    "would be. Each exports the function that registers its kernels."
)
# How many levels of calls are read.
_DEEP, _SHALLOW = 12, 3


class ExposedSymbol(NamedTuple):
    rule: str
    symbol: str
    evidence: str
    sources: tuple[Finding, ...]
    mangled: str
    demangled: str


class Exposures:
    def __init__(self, elf: ElfFile, sources: SourceFindings | None, thorough: bool) -> None:
        self._elf = elf
        self._sources = sources
        self._thorough = thorough
        self.runtime = cuda.runtime_of(elf)
        self.uses_cuda = bool(self.runtime) or cuda.registers_kernels(elf)
        self.obstacle: str | None = None
        """Why the machine code was not read."""
        if elf.machine != "x64" or not find_spec("iced_x86"):
            self.obstacle = "only x86-64 code is read, and only on an x86-64 machine"
        elif self.uses_cuda and not self.runtime:
            self.obstacle = "its CUDA runtime was not recognized"

    def __iter__(self) -> Iterator[ExposedSymbol]:
        sources = self._sources
        for name in self._elf.functions:
            if name.startswith(cuda.RDC_REGISTRATION):
                yield ExposedSymbol(REGISTRATION, cuda.RDC_REGISTRATION, _LINKED, (), name, name)

        kernels = cuda.exported_kernels(self._elf)
        yield from self._of_kernels(kernels)
        others = [name for name in self._elf.exports if name not in kernels]
        effects, caches = self._read_code(others)
        for mangled in sorted(caches):
            yield from _named(mangled, LAUNCH_CACHE, _DECIDES, sources)
        for mangled in filter(sources.may_name, others) if sources else ():
            effects.setdefault(mangled, None)
        for mangled, effect in effects.items():
            if mangled not in caches and not cuda.is_generated(mangled):
                yield from _judged(mangled, effect, sources)

    def _of_kernels(self, kernels: set[str]) -> Iterator[ExposedSymbol]:
        short_names: dict[str | None, str] = {}
        for mangled in sorted(kernels):
            # Only a source could tell apart the instances of one template, which may be thousands.
            template = None if self._sources else template_of(mangled)
            if template and template in short_names:
                symbol = short_names[template]
                yield ExposedSymbol(KERNEL, symbol, _REGISTERED, (), mangled, demangle(mangled))
                continue
            for exposure in _named(mangled, KERNEL, _REGISTERED, self._sources):
                short_names[template] = exposure.symbol
                yield exposure

    def _read_code(self, exports: list[str]) -> "tuple[dict[str, Effects | None], set[str]]":
        """What these functions do with their arguments, and the file's launch caches."""
        if not self.runtime or self.obstacle:
            return {}, set()
        if not self._sources and not cuda.may_use_kernels(self._elf, self.runtime):
            return {}, set()
        # The decoder is installed on x86-64 only.
        from cccl_fix.audit.kernel_flow import KernelFlow
        from cccl_fix.audit.launch_caches import launch_caches
        from cccl_fix.audit.machine_code import MachineCode
        from cccl_fix.audit.references import References

        elf = self._elf
        code = MachineCode(elf, self.runtime == cuda.STATIC_RUNTIME)
        self.obstacle = code.obstacle()  # What is found in spite of one is still true.
        references = References(code)
        is_before_13 = cuda.is_before_13(elf, self.runtime)
        untyped = {}
        if cuda.has_own_cxx_functions(elf):
            untyped = KernelFlow(references, lambda _: _DEEP, is_before_13).of_untyped_uses()
        flow = KernelFlow(references, self._depth_for, is_before_13)
        effects: dict[str, Effects | None] = {}
        for name in filter(elf.functions.__contains__, exports):
            address, depth = elf.functions[name], self._depth_for(name)
            if address in untyped:
                effects[name] = untyped[address]
            elif not depth or cuda.is_generated(name):
                continue
            elif depth == _DEEP or flow.hands_on(address, depth):
                effects[name] = flow.of_export(address, depth)
        return effects, launch_caches(references)

    def _depth_for(self, name: str) -> int:
        is_in_source = self._sources and self._sources.may_name(name)
        if self._thorough or cuda.has_function_type(name) or is_in_source:
            return _DEEP
        # `const void*` is rarely a kernel, and a C name does not show its parameters at all.
        return _SHALLOW if "PKv" in name or not name.startswith("_Z") else 0


def _judged(
    mangled: str, effects: "Effects | None", sources: SourceFindings | None
) -> Iterator[ExposedSymbol]:
    if effects and (uses := set(effects.handed.values())):
        as_kernel = uses - SYMBOL_FUNCTIONS.keys()
        evidence = f"Its machine code hands an argument to {', '.join(sorted(as_kernel or uses))}."
        yield from _named(
            mangled, KERNEL_POINTER if as_kernel else DEVICE_SYMBOL, evidence, sources
        )
    elif sources and sources.may_name(mangled) and not (effects and effects.callbacks):
        yield from _named(mangled, None, "", sources)


def _named(
    mangled: str, rule: str | None, evidence: str, sources: SourceFindings | None
) -> Iterator[ExposedSymbol]:
    """Without `rule`, the symbol is at fault only if the source says so."""
    demangled = demangle(mangled)
    name = name_of(demangled.replace(cuda.CLANG_STUB_PREFIX, ""))
    if found := sources.of_symbol(name, rule) if sources else ():
        evidence = evidence or f"The source shows it: {found[0].message.rstrip('.')}."
        yield ExposedSymbol(found[0].rule, found[0].symbol, evidence, found, mangled, demangled)
    elif rule:
        yield ExposedSymbol(rule, name.short, evidence, (), mangled, demangled)
