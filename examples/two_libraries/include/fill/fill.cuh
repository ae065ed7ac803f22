#pragma once

#include <cuda_runtime.h>

namespace fill {

template <class T>
__global__ void set(T* item, T value)
{
  *item = value;
}

template <class Kernel, class... Arguments>
cudaError_t launch(Kernel kernel, Arguments... arguments)
{
  kernel<<<1, 1>>>(arguments...);
  return cudaGetLastError();
}

} // namespace fill
