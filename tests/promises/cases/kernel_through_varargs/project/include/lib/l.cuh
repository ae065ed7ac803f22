#pragma once
#include <cstdarg>
namespace lib {
inline void prefer_l1(int count, ...)
{
  va_list kernels;
  va_start(kernels, count);
  while (count--) cudaFuncSetCacheConfig(va_arg(kernels, const void*), cudaFuncCachePreferL1);
  va_end(kernels);
}
}
