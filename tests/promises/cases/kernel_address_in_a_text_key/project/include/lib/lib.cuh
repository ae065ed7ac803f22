#pragma once
#include <cuda_runtime.h>
#include <lib/core.h>
#include <cstdio>

namespace lib {
template <class T>
__global__ void tile(T* p) { *p = T{}; }

template <class T>
std::string tuning_key(int rows)
{
  char text[64];
  std::snprintf(text, sizeof text, "%p/%d", (void*) tile<T>, rows);
  return text;
}
} // namespace lib
