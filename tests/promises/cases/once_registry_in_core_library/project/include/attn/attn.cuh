#pragma once
#include <attn/once.h>
namespace attn {
template <class T> __global__ void forward(T* p) { p[0] = T{}; }
template <class T> void run(T* p)
{
  if (first_time(__PRETTY_FUNCTION__))
    cudaFuncSetAttribute(forward<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  forward<T><<<1, 1, 65536>>>(p);
}
}
