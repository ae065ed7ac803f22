from collections.abc import Iterator

from cccl_fix.rewrite.hiding import hide
from cccl_fix.rule import Fault, Model, Rule, exposure_fault, exposures


def check(model: Model) -> Iterator[Fault]:
    for found in exposures(model, "cache"):
        message = (
            f"`{found.symbol}` guards or remembers a runtime call on a kernel, "
            "and all libraries share it"
        )
        yield exposure_fault(found, message, hide)


RULE = Rule(
    name="exposed-launch-cache",
    summary="An exported static that guards or caches a runtime call on a kernel.",
    symptom="A launch that asks for more than 48 KB of shared memory gets `cudaErrorInvalidValue` "
    "(invalid argument) in the second shared library, or a library gets the occupancy or the PTX "
    "version of another.",
    cause='Each library has its own copy of a kernel, but a "configure once" flag in a template or '
    "an inline function is one object for the whole process. The first library sets it, and the "
    "second library's kernel is never configured. Hiding a kernel without its flag causes this.",
    cure="Hide the static member, or the function that holds the local static. One copy per "
    "library is the cure here, not a hazard. The kernel is hidden in the same step.",
    unsafe_when="The function holds other mutable statics too; the static member is defined in a "
    "source file; its kernel stays shared; or a hazard of `exposed-kernel-pointer` applies to the "
    "function.",
    example="""\
template <class T>
static __global__ void tile(T* items) { items[0] = T{}; }

template <class T>
void run(T* items)
{
  static bool configured = false;
  if (!configured) {
    cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    configured = true;
  }
  tile<<<1, 1, 65536>>>(items);
}
""",
    check=check,
    examines="exports",
)
