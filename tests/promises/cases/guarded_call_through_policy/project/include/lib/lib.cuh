#pragma once
#include <cuda_runtime.h>

namespace lib {
template <class T>
static __global__ void tile(T* p) { *p = T{}; }

struct gpu { template <class T> static void clear(T* p) { tile<T><<<1, 1>>>(p); } };

template <class T, class Backend = gpu>
__host__ __device__ void reset(T* p, int mode)
{
#ifndef __CUDA_ARCH__
  Backend::clear(p);
#endif
  (void) p;
  (void) mode;
}
} // namespace lib
