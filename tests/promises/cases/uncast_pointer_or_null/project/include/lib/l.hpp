#pragma once
#include <cuda_runtime_api.h>
namespace lib {
static inline void prefer(void (*k)(int*), bool off) { cudaFuncSetCacheConfig(off ? nullptr : k, cudaFuncCachePreferL1); }
}
