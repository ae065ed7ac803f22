#pragma once
#include <cuda_runtime.h>

namespace lib {
struct checked_kernel {
  void (*entry)(int*) = nullptr;
  cudaFuncAttributes attributes{};
  checked_kernel& operator=(const checked_kernel& other)
  {
    entry = other.entry;
    cudaFuncGetAttributes(&attributes, entry);
    return *this;
  }
};
struct stage { checked_kernel kernel; int blocks = 1; };
} // namespace lib
