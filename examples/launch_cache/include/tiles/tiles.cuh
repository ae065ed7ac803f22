#pragma once

#include <cuda_runtime.h>

namespace tiles {

template <class T>
static __global__ void stage(T* item, T value)
{
  extern __shared__ int tile[];
  tile[16000] = value;
  *item = tile[16000];
}

template <class T>
void configure()
{
  static bool configured = false;
  if (!configured)
  {
    cudaFuncSetAttribute(stage<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    configured = true;
  }
}

template <class T>
static cudaError_t run(T* item, T value)
{
  configure<T>();
  stage<<<1, 1, 65536>>>(item, value);
  return cudaGetLastError();
}

} // namespace tiles
