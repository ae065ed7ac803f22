"""The five compilations for which code is judged, and what their compilers predefine.

A set of targets is a bit mask.
"""

import re
from functools import cache
from math import inf
from typing import NamedTuple

HOST, HOST_RDC, DEVICE, DEVICE_RDC, PLAIN_CXX = TARGETS = (1, 2, 4, 8, 16)
NVCC_HOST = HOST | HOST_RDC
ANY_DEVICE = DEVICE | DEVICE_RDC
ANY_HOST = NVCC_HOST | PLAIN_CXX
NVCC = NVCC_HOST | ANY_DEVICE
RDC = HOST_RDC | DEVICE_RDC
EVERY = NVCC | PLAIN_CXX


class Presence(NamedTuple):
    """The targets that compile a piece of code. There are few values, so results are cached."""

    maybe: int
    surely: int
    usually: int
    """Where every macro that the project leaves open is undefined."""

    @cache  # noqa: B019
    def within(self, outer: "Presence") -> "Presence":
        return Presence(
            self.maybe & outer.maybe, self.surely & outer.surely, self.usually & outer.usually
        )

    @cache  # noqa: B019
    def joined(self, other: "Presence") -> "Presence":
        return Presence(
            self.maybe | other.maybe, self.surely | other.surely, self.usually | other.usually
        )

    @cache  # noqa: B019
    def negated(self) -> "Presence":
        return Presence(EVERY & ~self.surely, EVERY & ~self.maybe, EVERY & ~self.usually)


ALWAYS = Presence(EVERY, EVERY, EVERY)
NEVER = Presence(0, 0, 0)
OPEN = Presence(EVERY, 0, 0)
"""Left to the build."""


class Number(NamedTuple):
    """An integer that is known to lie in a range."""

    low: float
    high: float
    usual: int


UNKNOWN = Number(-inf, inf, 0)
ZERO = Number(0, 0, 0)
ONE = Number(1, 1, 1)

_OTHER_PLATFORMS = """
    _WIN32 _WIN64 WIN32 _WINDOWS __WIN32__ __CYGWIN__ __MINGW32__ __MINGW64__ _MSC_VER _MSVC_LANG
    __APPLE__ __MACH__ __ANDROID__ __QNX__ __EMSCRIPTEN__ __FreeBSD__ __NetBSD__ __OpenBSD__
    __clang__ __clang_major__ __CUDA__ __CLANG_RDC__ __CUDACC_RTC__ _NVHPC_CUDA __NVCOMPILER
    __NVCOMPILER_CUDA__ __PGI __PGIC__ __INTEL_COMPILER __INTEL_LLVM_COMPILER __ICC __IBMCPP__
    __HIP__ __HIPCC__ __HIP_DEVICE_COMPILE__ __HIP_PLATFORM_AMD__ __HIP_PLATFORM_HCC__
    __HIPCC_RTC__ __HCC__ __AMDGCN__ __AMDGPU__
"""

PREDEFINED: dict[str, tuple[int, Number]] = {
    **dict.fromkeys(_OTHER_PLATFORMS.split(), (0, ZERO)),
    **dict.fromkeys(("__linux__", "__linux", "__unix__", "__unix", "__ELF__"), (EVERY, ONE)),
    **dict.fromkeys(("__has_attribute", "__has_cpp_attribute", "__has_include"), (EVERY, UNKNOWN)),
    "__GNUC__": (EVERY, Number(5, inf, 12)),
    "__GNUG__": (EVERY, Number(5, inf, 12)),
    "__GNUC_MINOR__": (EVERY, Number(0, 99, 2)),
    "__GNUC_PATCHLEVEL__": (EVERY, Number(0, 99, 0)),
    "__cplusplus": (EVERY, Number(201103, inf, 201703)),
    "__CUDACC__": (NVCC, ONE),
    "__NVCC__": (NVCC, ONE),
    "__CUDACC_VER_MAJOR__": (NVCC, Number(11, inf, 12)),
    "__CUDACC_VER_MINOR__": (NVCC, Number(0, 99, 4)),
    "__CUDACC_VER_BUILD__": (NVCC, Number(0, inf, 0)),
    "__CUDA_ARCH_LIST__": (NVCC, Number(350, inf, 800)),
    "__NVCC_DIAG_PRAGMA_SUPPORT__": (NVCC, ONE),
    "__CUDA_ARCH__": (ANY_DEVICE, Number(350, inf, 800)),
    "__CUDACC_RDC__": (RDC, ONE),
}
"""For each macro, the targets that define it and its value there."""

USUALLY_DEFINED = {
    "__cpp_constexpr": 201603,
    "__cpp_deduction_guides": 201703,
    "__cpp_exceptions": 199711,
    "__cpp_if_constexpr": 201606,
    "__cpp_inline_variables": 201606,
    "__cpp_rtti": 199711,
    "__cpp_variable_templates": 201304,
    **dict.fromkeys(("CUDART_VERSION", "CUDA_VERSION", "__CUDART_API_VERSION"), 12040),
    "__SIZEOF_INT128__": 16,
    "__x86_64__": 1,
    "__CUDA_API_VER_MAJOR__": 12,
    "__CUDA_API_VER_MINOR__": 4,
    **dict.fromkeys(("__gnu_linux__", "__LP64__", "__GXX_WEAK__", "__GXX_RTTI", "__EXCEPTIONS"), 1),
}
"""What C++17, GCC and the toolkit's headers define, and another dialect or a flag may not."""

HIP_SWITCH = re.compile(r"(\w+_)?((USE|USING|ENABLE|WITH)_(HIP|ROCM)|(HIP|ROCM)_(ENABLED|ACTIVE))")
"""A macro by which a build chooses HIP in place of CUDA."""
