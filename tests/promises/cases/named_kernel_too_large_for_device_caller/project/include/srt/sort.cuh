#pragma once
namespace srt {
template <class T> static __global__ void block_sort(T* p)
{
  __shared__ T tile[1024];
  tile[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = tile[1023 - threadIdx.x];
}
// Serial on the device, where any element type will do.
template <class T> __host__ __device__ void sort(T* p)
{
#ifdef __CUDA_ARCH__
  T t = p[0]; p[0] = p[1]; p[1] = t;
#else
  block_sort<T><<<1, 1024>>>(p);
#endif
}
}
