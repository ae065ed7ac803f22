#include "launch.cuh"

static __global__ void extra() {}

extern "C" __attribute__((visibility("default"))) int plugin_main()
{
  const cudaError_t status = acme::launch(extra);
  // Through the library's copy of `launch`, only this module's own runtime learns of the failure.
  return status == cudaSuccess ? cudaGetLastError() : status;
}
