#pragma once
#include <cuda_runtime.h>

namespace tile {

template <class T>
__global__ void rotate(T*) {}

template <class T>
void first_launch(T* values)
{
  cudaFuncSetAttribute(rotate<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  rotate<T><<<1, 1, 65536>>>(values);
}

template <class T>
__forceinline__ void run(T* values)
{
  static bool is_first = true;
  if (is_first) {
    is_first = false;
    return first_launch(values);
  }
  rotate<T><<<1, 1, 65536>>>(values);
}

} // namespace tile
