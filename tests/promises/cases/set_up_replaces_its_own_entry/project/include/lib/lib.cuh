#pragma once
#include <cuda_runtime.h>
#include <utility>

namespace lib {
template <class T>
static __global__ void tile(T* p) { *p = T{}; }

static void configure_tile() { cudaFuncSetAttribute(tile<int>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536); }
inline void nothing() {}
inline void (*prepare)() = configure_tile;

static inline void run(int* p)
{
  std::exchange(prepare, nothing)();
  tile<int><<<1, 1, 65536>>>(p);
}
} // namespace lib
