#pragma once
#include <cuda_runtime.h>
#include <fstream>
#include <cstdlib>

namespace lib {
template <class T>
__global__ void tile(T* p) { *p = T{}; }

template <class T>
void run(T* p, const char* path)
{
  static bool ready = false;
  if (!ready) {
    cudaFuncSetAttribute(tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    std::ofstream csv(path);
    csv << "kernel,blocks\n";
    ready = true;
  }
  std::ofstream(path, std::ios::app) << "tile,1\n";
  tile<T><<<1, 1, 65536>>>(p);
}
} // namespace lib
