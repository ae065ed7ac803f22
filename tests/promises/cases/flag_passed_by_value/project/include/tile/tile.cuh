#pragma once
#include <cuda_runtime.h>

namespace tile {

template <class T>
__global__ void rotate(T*) {}

template <class T>
void launch(T* values, bool is_first)
{
  if (is_first) cudaFuncSetAttribute(rotate<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  rotate<T><<<1, 1, 65536>>>(values);
}

template <class T>
void run(T* values)
{
  static int calls = 0;
  launch(values, !calls++);
}

} // namespace tile
