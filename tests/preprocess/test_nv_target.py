"""The stand-ins for <nv/target> keep a launch from the device pass where the real macros do."""

import pytest

from tests import projects, toolchain

HEADER = """
#pragma once
#include <nv/target>
template <class T> static __global__ void clear(T* item) { *item = T{}; }
template <class T> __host__ __device__ void reset(T* item)
{
  @
}
"""
LAUNCH, STORE = "(clear<T><<<1, 1>>>(item);)", "(*item = T{};)"
GUARDS = [
    f"NV_IF_ELSE_TARGET(NV_IS_DEVICE, {STORE}, {LAUNCH})",
    f"NV_DISPATCH_TARGET(NV_IS_HOST, {LAUNCH}, NV_IS_DEVICE, {STORE})",
    f"NV_DISPATCH_TARGET(NV_PROVIDES_SM_90, {STORE}, NV_IS_DEVICE, {STORE}, NV_ANY_TARGET, {LAUNCH})",
    f"NV_IF_TARGET(NV_IS_HOST, (NV_IF_TARGET(NV_IS_EXACTLY_SM_80, {STORE}, {LAUNCH})))",
]


@pytest.mark.parametrize("guard", GUARDS)
def test_a_kernel_that_only_the_host_arm_names_gets_device_code(guard, tmp_path):
    source = '#include "reset.cuh"\nvoid use(int* item) { reset(item); }\n'
    projects.write(tmp_path, {"reset.cuh": HEADER.replace("@", guard), "use.cu": source})

    def has_kernel():
        toolchain.cuda(toolchain.compilers()[0], "-ptx", "use.cu", cwd=tmp_path, strict=False)
        return ".entry" in (tmp_path / "use.ptx").read_text()

    assert not has_kernel()
    assert projects.apply(tmp_path, select=("dropped-kernel-instantiation",)).fixed
    assert has_kernel()


def test_an_arm_that_some_device_takes_is_no_fault(tmp_path):
    guard = f"NV_IF_ELSE_TARGET(NV_PROVIDES_SM_90, {STORE}, {LAUNCH})"
    projects.write(tmp_path, {"reset.cuh": HEADER.replace("@", guard)})
    assert not projects.check(tmp_path, select=("dropped-kernel-instantiation",)).findings
