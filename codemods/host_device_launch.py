from collections.abc import Iterator
from functools import partial

from cccl_fix.rule import (
    NO_RDC,
    Builds,
    DeviceLaunch,
    Fault,
    FixBuilder,
    Invalid,
    Model,
    NoFixError,
    Rule,
    Valid,
    hazards_of_launcher,
    host_device_targets,
    launches_that_copy,
    span_of,
    step,
    through_launcher,
    why_ambiguous,
)


def check(model: Model) -> Iterator[Fault]:
    for launch in launches_that_copy(model):
        function, call = launch.function, launch.call
        where = f"`{function.name}`, which is `__host__ __device__`,"
        if not host_device_targets(function):
            where = f"a device lambda of `{function.name}`"
        message = f"this launch in {where} may not compile with -dc"
        text = f"`{launch.argument}` may be passed by a user-provided copy constructor"
        evidence = [step(function.file, launch.argument_start, text)]
        span, fix = span_of(function.file, call.first), partial(_fix, launch=launch)
        yield Fault(
            span,
            function.qualified_name,
            message,
            fix,
            hazards_of_launcher(),
            evidence,
            call.word,
            ruled_out=NO_RDC if model.shared(Builds).has_no_rdc(function.file) else "",
        )


def _fix(builder: FixBuilder, launch: DeviceLaunch) -> str:
    function, call, kernels = launch.function, launch.call, launch.kernels
    callee = call.name
    if callee and callee is call.callee and not callee.local:
        if (
            not kernels
            and callee.parts[0] not in function.template_names
            and callee.template_arguments is not None
        ):
            raise NoFixError("the kernel's declaration is not in the code read")
        if reason := why_ambiguous(callee, kernels, call):
            raise NoFixError(reason)
    if (
        kernels
        and len(call.arguments) < len(kernels[0].first.parameters)
        and not kernels[0].first.parameters[-1].type.is_pack
    ):
        raise NoFixError("it relies on the kernel's default arguments, which a pointer lacks")
    return f"launch it through `{through_launcher(builder, call, kernels, function)}`"


RULE = Rule(
    name="host-device-launch",
    summary="A `__host__ __device__` function or lambda has a `<<<>>>` launch, with an argument "
    "that may have a user-provided copy constructor.",
    symptom="With `-dc` or `-rdc=true`, nvcc stops with `cannot pass an argument with a "
    "user-provided copy-constructor to a device-side kernel launch`, even if only the host calls "
    "the function.",
    errors=["user-provided copy-constructor to a device-side kernel launch"],
    cause="With relocatable device code, the launch is compiled for the device too. A launch from "
    "the device copies its arguments byte by byte, and cannot call a constructor.",
    cure="It calls a launcher that uses `<<<>>>` on the host and `cudaLaunchDevice` on the device. "
    "That is your project's own if it has one, or else a generated one. Arguments are still "
    "converted to the kernel's parameter types, and launches from the device keep working.",
    unsafe_when="Always, since it changes how the kernel is launched.",
    no_fix_when="The kernel is overloaded, its template arguments are deduced, or the launch "
    "relies on default arguments.",
    check=check,
    invalid=[
        Invalid(
            """
            #ifdef __CUDACC_RDC__
            #  define RUNTIME_FUNCTION __host__ __device__
            #else
            #  define RUNTIME_FUNCTION __host__
            #endif

            template <class Iterator>
            static __global__ void first_of(Iterator items, int* out) { *out = *items; }

            template <class Iterator>
            RUNTIME_FUNCTION void first(Iterator items, int* out)
            {
              first_of<Iterator><<<1, 1>>>(items, out);
            }
            """,
            fix={
                "#ifdef": '#include "runtime_linkage_launch.h"\n\n#ifdef',
                "first_of<Iterator><<<1, 1>>>": "runtime_linkage::launch(first_of<Iterator>, 1, 1)",
            },
            is_safe=False,
        ),
        Invalid(
            """
            #ifdef __CUDACC_RDC__
            #  define RUNTIME_FUNCTION __host__ __device__
            #else
            #  define RUNTIME_FUNCTION __host__
            #endif

            template <class T> static __global__ void clear(T item) { *item = 0; }
            template <class T> RUNTIME_FUNCTION void reset(T item, cudaStream_t on)
            {
              clear<T><<<1, 1, 0, on>>>(item);
            }
            """,
            fix={
                "#ifdef": '#include "runtime_linkage_launch.h"\n\n#ifdef',
                "clear<T><<<1, 1, 0, on>>>": "runtime_linkage::launch(clear<T>, 1, 1, 0, on)",
            },
            is_safe=False,
        ),
    ],
    valid=[
        Valid("""
            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            template <class T>
            void reset(T* item) { clear<T><<<1, 1>>>(item); }
            """),
        Valid("""
            template <class T>
            static __global__ void clear(T* item) { *item = T{}; }

            template <class T>
            __device__ void reset(T* item) { clear<T><<<1, 1>>>(item); }
            """),
    ],
)
