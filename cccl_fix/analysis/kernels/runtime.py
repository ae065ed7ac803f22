"""The functions that take a kernel's address, as data."""

from typing import NamedTuple


class EntryPoint(NamedTuple):
    position: int
    """Which argument is the kernel, or holds it."""
    fields: tuple[str, ...] = ()
    launches: bool = False
    c_parameters: int = 0
    """If the C function takes `const void*`, its number of parameters."""
    configures: bool = False
    """It changes the kernel, where the others that launch nothing only ask about it."""
    gives_handle: bool = False


def _query(position: int, c_parameters: int = 0) -> EntryPoint:
    return EntryPoint(position, c_parameters=c_parameters)


def _setting(position: int, c_parameters: int) -> EntryPoint:
    return EntryPoint(position, c_parameters=c_parameters, configures=True)


def _launch(position: int, c_parameters: int = 0) -> EntryPoint:
    return EntryPoint(position, launches=True, c_parameters=c_parameters)


def _node(position: int, *fields: str) -> EntryPoint:
    return EntryPoint(position, fields, launches=True)


RUNTIME = {
    "cudaLaunchKernel": _launch(0, 6),
    "cudaLaunchKernel_ptsz": _launch(0, 6),
    "cudaLaunchCooperativeKernel": _launch(0, 6),
    "cudaLaunchKernelEx": _launch(1),
    "cudaLaunchKernelExC": _launch(1, 3),
    "cudaFuncGetAttributes": _query(1, 2),
    "cudaFuncGetName": _query(1, 2),
    "cudaFuncGetParamCount": _query(0, 2),
    "cudaFuncGetParamInfo": _query(0, 4),
    "cudaFuncSetAttribute": _setting(0, 3),
    "cudaFuncSetCacheConfig": _setting(0, 2),
    "cudaFuncSetSharedMemConfig": _setting(0, 2),
    "cudaGetFuncBySymbol": EntryPoint(1, c_parameters=2, gives_handle=True),
    "cudaGetKernel": EntryPoint(1, c_parameters=2, gives_handle=True),
    "cudaOccupancyAvailableDynamicSMemPerBlock": _query(1, 4),
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor": _query(1, 4),
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": _query(1, 5),
    "cudaOccupancyMaxActiveClusters": _query(1, 3),
    "cudaOccupancyMaxPotentialClusterSize": _query(1, 3),
    "cudaOccupancyMaxPotentialBlockSize": _query(2),
    "cudaOccupancyMaxPotentialBlockSizeWithFlags": _query(2),
    "cudaOccupancyMaxPotentialBlockSizeVariableSMem": _query(2),
    "cudaOccupancyMaxPotentialBlockSizeVariableSMemWithFlags": _query(2),
    "cudaGraphAddKernelNode": _node(4, "func"),
    "cudaGraphKernelNodeSetParams": _node(1, "func"),
    "cudaGraphExecKernelNodeSetParams": _node(2, "func"),
    "cudaGraphAddNode": _node(-1, "kernel", "func"),
    "cudaGraphAddNode_v2": _node(-1, "kernel", "func"),
    "cudaGraphNodeSetParams": _node(1, "kernel", "func"),
    "cudaGraphExecNodeSetParams": _node(2, "kernel", "func"),
    "cudaLaunchCooperativeKernelMultiDevice": _node(0, "func"),
}

HANDLE_SETTINGS = {
    "cudaKernelSetAttributeForDevice": 0,
    "cuFuncSetAttribute": 0,
    "cuFuncSetCacheConfig": 0,
    "cuFuncSetSharedMemConfig": 0,
    "cuKernelSetAttribute": 2,
    "cuKernelSetCacheConfig": 0,
}
"""They configure a kernel through its handle, which is this argument."""

CLUSTER_ATTRIBUTES = (
    "cudaFuncAttributeNonPortableClusterSizeAllowed",
    "cudaFuncAttributeRequiredClusterWidth",
    "CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED",
    "CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH",
)
"""Even a launch with no dynamic shared memory may need these."""

LIBRARY_HELPERS = {
    "MaxSmOccupancy": _query(1),
    "MaxPotentialDynamicSmemBytes": _query(1),
    "KernelConfig::Init": _query(0),
    "triple_chevron::doit": _launch(0),
    "triple_chevron::doit_host": _launch(0),
    "ClusterLauncher::launch": _launch(5),
    "ClusterLauncher::launch_with_fallback_cluster": _launch(6),
    "launch_kernel_on_cluster": _launch(1),
}
"""The public helpers of CUB, Thrust and CUTLASS, for when their headers cannot be found."""

KERNEL_HANDLES = frozenset({"cudaKernel_t", "cudaFunction_t", "CUfunction", "CUkernel"})
"""These belong to the driver, so they mean the same in every library."""

NAME_LOOKUPS = frozenset(
    {"dlsym", "dlvsym", "GetProcAddress", "nvrtcAddNameExpression"}
    | {"cuModuleGetFunction", "cuModuleGetGlobal", "cuLibraryGetKernel", "cuLibraryGetGlobal"}
    | {"cudaLibraryGetKernel", "cudaLibraryGetGlobal"}
)

SYMBOL_FUNCTIONS = {
    "cudaMemcpyToSymbol": 0,
    "cudaMemcpyToSymbolAsync": 0,
    "cudaMemcpyFromSymbol": 1,
    "cudaMemcpyFromSymbolAsync": 1,
    "cudaGetSymbolAddress": 1,
    "cudaGetSymbolSize": 1,
    "cudaGraphAddMemcpyNodeToSymbol": 4,
    "cudaGraphAddMemcpyNodeFromSymbol": 5,
    "cudaGraphMemcpyNodeSetParamsToSymbol": 1,
    "cudaGraphMemcpyNodeSetParamsFromSymbol": 2,
    "cudaGraphExecMemcpyNodeSetParamsToSymbol": 2,
    "cudaGraphExecMemcpyNodeSetParamsFromSymbol": 3,
}
"""Which argument of each is the device variable."""
