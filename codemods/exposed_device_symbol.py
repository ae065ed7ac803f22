from collections.abc import Iterator

from cccl_fix.rule import Fault, Invalid, Model, Rule, Valid, exposure_fault, exposures, hide


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "symbol"):
        message = f"`{found.symbol}` {found.detail}, and another library's copy can replace it"
        yield exposure_fault(found, message, hide)


RULE = Rule(
    name="exposed-device-symbol",
    summary="An exported host function that hands a device symbol from its caller to "
    "`cudaMemcpyToSymbol` or its kin.",
    symptom="The second of two CUDA shared libraries gets `cudaErrorInvalidSymbol` (invalid device "
    "symbol). Each library works alone, and the failure may go away at `-O2`.",
    errors=["cudaErrorInvalidSymbol"],
    cause="Each library that links the CUDA runtime statically has its own table of device "
    "variables. The dynamic linker keeps one copy of an exported template or inline function, so "
    "library B's variable is looked up in library A's table. The symbol may come as a reference, "
    "as a pointer or in a field, and may pass through other functions on its way.",
    cure="Hidden visibility on the function's first declaration, as for a kernel pointer.",
    unsafe_when="A hazard of `exposed-kernel-pointer` applies. There is no fix where that rule "
    "has none.",
    check=check,
    examines="exports",
    invalid=[
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            template <class T>
            cudaError_t upload(const T& symbol, const T& value)
            {
              return cudaMemcpyToSymbol(symbol, &value, sizeof(T));
            }
            """,
            fix={"cudaError_t upload": "LIB_HIDDEN cudaError_t upload"},
        ),
        Invalid(
            """
            #define LIB_HIDDEN __attribute__((visibility("hidden")))

            inline void locate(void** at, const void* name) { cudaGetSymbolAddress(at, name); }
            """,
            fix={"inline void": "LIB_HIDDEN inline void"},
        ),
    ],
    valid=[
        Valid("""
            static void locate(void** at, const void* symbol) { cudaGetSymbolAddress(at, symbol); }
            """),
        Valid("""
            inline void clear(int* item) { cudaMemset(item, 0, sizeof *item); }
            """),
    ],
)
