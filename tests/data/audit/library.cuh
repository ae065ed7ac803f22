#pragma once
#include <cuda_runtime.h>

namespace lib {
inline namespace abi {

template <class T>
__global__ void fill(T* p) { *p = 1; }

// Hands its kernel over in debug builds only, which the release binary cannot show.
template <class K>
void describe(K kernel, // the kernel, by address
              int verbosity)
{
#if LIB_DEBUG
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, kernel);
#endif
}

inline void describe(const char* text) {}
inline void describe(void (*callback)(int*), int* p) { callback(p); }

template <class T>
void run(T* p)
{
  static bool configured = false;
  if (!configured) {
    cudaFuncSetAttribute(fill<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
    configured = true;
  }
  fill<<<1, 1, 65536>>>(p);
}

} // namespace abi

namespace other {
inline void describe(int, int) {}
} // namespace other
} // namespace lib
