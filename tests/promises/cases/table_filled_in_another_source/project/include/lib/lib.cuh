#pragma once
#include <cuda_runtime.h>

namespace lib {
static __device__ float twiddles[256];
} // namespace lib
