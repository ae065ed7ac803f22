#pragma once

namespace resetting {

template <class T>
static __global__ void clear(T* item)
{
  *item = T{};
}

template <class T>
__host__ __device__ void reset(T* item)
{
#ifdef __CUDA_ARCH__
  *item = T{};
#else
  clear<T><<<1, 1>>>(item);
#endif
}

} // namespace resetting
