from collections.abc import Iterator

from cccl_fix.rule import Fault, Invalid, Model, Rule, Valid, exposure_fault, exposures, hide


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "symbol"):
        message = f"`{found.symbol}` {found.detail}, and another library's copy can replace it"
        yield exposure_fault(found, message, hide)


RULE = Rule(
    name="exposed-device-symbol",
    summary="An exported host function hands its caller's device variable to `cudaMemcpyToSymbol` "
    "or a similar function.",
    symptom="The second of two CUDA shared libraries gets `cudaErrorInvalidSymbol` (invalid device "
    "symbol). Each library works alone, and the failure may go away at `-O2`.",
    errors=["cudaErrorInvalidSymbol"],
    cause="Each library that links the CUDA runtime statically has its own table of device "
    "variables. Through symbol interposition, library B calls library A's copy of the function, so "
    "B's variable is looked up in A's table.",
    scope="The variable may come as a reference, as a pointer or in a field, and may pass through "
    "other functions.",
    cure="It gives the function's first declaration hidden visibility.",
    unsafe_when="The cases are those of `exposed-kernel-pointer`.",
    no_fix_when="The cases are those of `exposed-kernel-pointer`.",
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
