#pragma once
#include <cuda_runtime.h>
#include <lib/core.h>

namespace lib {
template <class T>
__global__ void tile(T* p) { *p = T{}; }

template <class T>
void run(T* p)
{
  static bool ready = false;
  if (!ready) {
    cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    open_pool();
    ready = true;
  }
  tile<T><<<1, 1, 65536>>>(p);
}
} // namespace lib
