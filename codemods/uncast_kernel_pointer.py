from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    RUNTIME,
    Call,
    Declaration,
    EntryPoint,
    Fault,
    FixBuilder,
    Invalid,
    Language,
    Model,
    Name,
    NoFixError,
    Rule,
    Sharing,
    Valid,
    calls_that_supply,
    hazards_of_c_cast,
    hazards_of_function_cast,
    hazards_of_more_arguments,
    is_always_a_function,
    is_function_from_container,
    is_function_in_field,
    language_of,
    own_overloads,
    sees_only_c_api,
    span_of,
    takes_any_kernel,
    targets,
    type_of_value,
)


def check(model: Model) -> Iterator[Fault]:
    for word, entry in RUNTIME.items():
        within = model.scope.reporting(word) if entry.c_parameters else 0
        for function in model.reader.host_code_with(word, within):
            if function.presence.maybe & targets.PLAIN_CXX and sees_only_c_api(model, function):
                for call in model.reader.body(function, targets.PLAIN_CXX).calls:
                    if call.name and call.word == word and _is_uncast(model, call, entry, function):
                        message = f"a host compiler cannot pass a function pointer to `{word}`"
                        fix = partial(_fix, call=call, entry=entry, function=function)
                        span = span_of(function.file, call.name.tokens[-1])
                        is_error = model.shared(Sharing).has_plain_source(function.file)
                        symbol = function.qualified_name
                        yield Fault(span, symbol, message, fix, overload=word, is_error=is_error)


def _is_uncast(model: Model, call: Call, entry: EntryPoint, function: Declaration) -> bool:
    overloads = own_overloads(model, call, entry.position, function)
    is_taken = any(takes_any_kernel(each, entry.position) for each in overloads)
    if is_taken or not isinstance(call.callee, Name):
        return False
    return _passes_function(model, call, entry.position, function, set())


def _passes_function(
    model: Model, call: Call, position: int, function: Declaration, seen: set[object]
) -> bool:
    """A parameter of a template has the types that a host compiler's callers give it."""
    if position >= len(call.arguments) or position == call.first_pack or (call, position) in seen:
        return False
    seen.add((call, position))
    argument = call.arguments[position]
    if isinstance(argument, Name) and "::".join(argument.parts) in function.template_names:
        return True  # No constant expression turns a kernel's address into a `void*`.
    category = type_of_value(model, argument, function).category
    if category == "unknown":
        return is_function_from_container(model, argument, function) or is_function_in_field(
            model, argument, function
        )
    if category != "dependent":
        return category in ("function", "function pointer")
    return any(
        _passes_function(model, outer, index, caller, seen)
        for caller, outer, index in calls_that_supply(model, argument, function)
    )


def _fix(builder: FixBuilder, call: Call, entry: EntryPoint, function: Declaration) -> str:
    file, start, end = span_of(function.file, *call.argument_ends[entry.position])
    model, cast = builder.model, "(const void*) "
    if file.arm_at(start) is not file.arm_at(end):
        raise NoFixError("an #if divides the argument")
    if call.name and call.name.template_arguments:
        raise NoFixError("its template arguments select a C++ overload; include `cuda_runtime.h`")
    for other in own_overloads(model, call, entry.position, function)[:1]:
        builder.hazards.append(f"a cast passes by the overload at {model.place(other)}")
    if language_of(model, function) is Language.CXX:
        builder.hazards += hazards_of_function_cast(model, function)
        if is_always_a_function(model, call, entry.position, function):
            cast = "reinterpret_cast<const void*>"
        else:
            builder.hazards += hazards_of_c_cast(model, function)
    builder.insert(file, start, f"{cast}(")
    builder.insert(file, end, ")")
    # The C++ overloads have default arguments, all zero, and the C functions have none.
    missing = entry.c_parameters - len(call.arguments)
    if missing > 0 and call.first_pack is None:
        builder.hazards += hazards_of_more_arguments(call)
        file, start, _ = span_of(function.file, call.last)
        builder.insert(file, start, ", 0" * missing, rank=1)
    return f"cast it with `{cast.strip()}`"


RULE = Rule(
    name="uncast-kernel-pointer",
    summary="Code that a host compiler may build passes a function pointer to the runtime's C API.",
    symptom="A header builds with nvcc, and g++ or clang stops with `invalid conversion from "
    "'void (*)()' to 'const void*'` or `no matching function for call to 'cudaFuncGetAttributes'`.",
    errors=[
        "invalid conversion from '... (*)(...)' to 'const void*'",
        "no known conversion from '...(...)' to 'const void *'",
        "no matching function for call to 'cudaFunc...",
        "no matching function for call to 'cudaLaunch...",
        "no matching function for call to 'cudaOccupancy...",
    ],
    cause="`cuda_runtime_api.h` declares these functions with `const void*`. The overloads that "
    "take a function pointer are in `cuda_runtime.h`, which nvcc includes by itself and a host "
    "compiler does not.",
    scope="Code that includes `cuda_runtime.h`, or that only nvcc sees, is not reported. An "
    "argument whose type is a template parameter is reported if a host compiler builds a caller "
    "that passes a function.",
    error_when="A host compiler builds a file that has the call, or that includes it.",
    cure="It adds `reinterpret_cast<const void*>`. It uses a C cast instead if the file may be C, "
    "or if the argument is not always a function. Do not add `&` as clang suggests: that compiles, "
    "but passes the address of the pointer variable.",
    unsafe_when="The project overloads the function, a variadic macro needs default arguments "
    "written out, or the build warns of the cast.",
    no_fix_when="An `#if` divides the argument, or the call has template arguments.",
    check=check,
    invalid=[
        Invalid(
            """
            #include <cuda_runtime_api.h>

            static inline cudaError_t prefer_l1(void (*kernel)())
            {
              return cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferL1);
            }
            """,
            fix={"(kernel,": "(reinterpret_cast<const void*>(kernel),"},
            path="example.hpp",
        ),
        Invalid(
            """
            #include <cuda_runtime_api.h>

            static void ask(cudaFuncAttributes* out, void (*k)()) { cudaFuncGetAttributes(out, k); }
            """,
            fix={"(out, k)": "(out, (const void*) (k))"},
        ),
    ],
    valid=[
        Valid("""
            #include <cuda_runtime_api.h>

            static void ask(cudaFuncAttributes* to, const void* k) { cudaFuncGetAttributes(to, k); }
            """),
        Valid("""
            #include <cuda_runtime.h>

            static void ask(cudaFuncAttributes* out, void (*k)()) { cudaFuncGetAttributes(out, k); }
            """),
    ],
)
