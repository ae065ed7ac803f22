#pragma once
#include <cuda_runtime.h>

namespace lib {
static __device__ unsigned states[256];
static __device__ inline unsigned draw() { return states[threadIdx.x] = states[threadIdx.x] * 16807u; }
} // namespace lib
