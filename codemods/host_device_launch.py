from collections.abc import Iterator
from functools import partial

from cccl_fix.analysis.entities import Entity
from cccl_fix.analysis.kernel_names import why_ambiguous
from cccl_fix.analysis.lookup import Typed
from cccl_fix.analysis.model import Model, step
from cccl_fix.analysis.spaces import host_device_targets
from cccl_fix.analysis.value_types import resolve, type_of_value
from cccl_fix.frontend.code import Call, Name
from cccl_fix.frontend.compiled import CompiledType
from cccl_fix.frontend.facts import Declaration
from cccl_fix.rewrite.builder import FixBuilder, remedy
from cccl_fix.rewrite.edits import NoFixError, span_of
from cccl_fix.rewrite.launches import through_launcher
from cccl_fix.rule import Draft, Rule, draft
from cccl_fix.source.targets import DEVICE_RDC

_HAZARD = "it changes how the kernel is launched"


def check(model: Model) -> Iterator[Draft]:
    for function in model.host_code_with("<<<"):
        if not host_device_targets(function) & DEVICE_RDC:
            continue
        for call in model.reader.body(function, DEVICE_RDC).calls:
            if call.launch is None:
                continue
            callee = call.callee
            kernels = model.tracer.kernels(callee, function) if isinstance(callee, Name) else []
            indices = range(len(call.arguments))
            suspect = next(
                (i for i in indices if _may_copy(model, call, i, kernels, function)), None
            )
            if suspect is not None:
                tokens = call.argument_tokens[suspect]
                text = (
                    f"`{''.join(t.text for t in tokens)}` may have a user-provided copy constructor"
                )
                message = (
                    f"this launch in `{function.name}`, which is `__host__ __device__`, "
                    "may not compile with -dc"
                )
                write = partial(_fix, call=call, kernels=kernels, function=function)
                span = span_of(function.file, call.first)
                evidence = [step(function.file, tokens[0], text)]
                fix = remedy(model, write, [_HAZARD])
                yield draft(span, function.qualified_name, message, fix, evidence, call.word)


def _may_copy(
    model: Model, call: Call, index: int, kernels: list[Entity], function: Declaration
) -> bool:
    passed = type_of_value(model, call.arguments[index], function)
    taken = CompiledType()
    if len(kernels) == 1 and index < len(parameters := kernels[0].first.parameters):
        taken = resolve(model, Typed(parameters[index].type, kernels[0].first))
    # What gets copied is the kernel's parameter. Where that is open, the argument stands in.
    known = passed if taken.category in ("dependent", "unknown") else taken
    if known.category == "unknown":
        return taken.category == "dependent" or not call.argument_tokens[index][0].text.endswith(
            "_cast"
        )
    return known.category == "dependent" or known.has_copy_constructor


def _fix(builder: FixBuilder, call: Call, kernels: list[Entity], function: Declaration) -> str:
    callee = call.callee
    if isinstance(callee, Name) and not callee.local:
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
    summary="A `<<<>>>` launch in a `__host__ __device__` function, with an argument that may have "
    "a user-provided copy constructor.",
    symptom="With `-dc` or `-rdc=true`, nvcc stops with `cannot pass an argument with a "
    "user-provided copy-constructor to a device-side kernel launch`, even if only the host calls "
    "the function.",
    cause="Under separate compilation the function is compiled for the device too, where the "
    "launch becomes a device-side one, and that copies its arguments byte by byte.",
    cure="A launcher that uses `<<<>>>` on the host and `cudaLaunchDevice` on the device: the "
    "project's own if it has one, or else a generated one. Arguments are still converted to the "
    "kernel's parameter types, and device-side launches keep working.",
    unsafe_when="Always, since it changes how the kernel is launched. There is no fix if the "
    "kernel is overloaded, if its template arguments are deduced, or if the launch relies on "
    "default arguments.",
    example="""\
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
    check=check,
    follows_kernels=True,
)
