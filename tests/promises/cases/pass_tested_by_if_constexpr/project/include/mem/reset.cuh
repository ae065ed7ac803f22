#pragma once
namespace mem {
#ifdef __CUDA_ARCH__
inline constexpr bool on_device = true;
#else
inline constexpr bool on_device = false;
#endif
template <class T> static __global__ void clear(T* p) { *p = T{}; }
template <class T> __host__ __device__ void reset(T* p)
{
  if constexpr (on_device) *p = T{};
  else clear<T><<<1, 1>>>(p);
}
}
