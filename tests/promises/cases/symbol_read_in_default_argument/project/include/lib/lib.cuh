#pragma once
#include <cuda_runtime.h>

namespace lib {
static __constant__ float gain;
static inline void set_gain(float v) { cudaMemcpyToSymbol(gain, &v, sizeof v); }
static __device__ inline float amplify(float x, float by = gain) { return x * by; }
} // namespace lib
