#pragma once
#include <cuda_runtime.h>
#include <cstdio>

namespace lib {
static __constant__ float gain;
static inline void set_gain(float v) { cudaMemcpyToSymbol(gain, &v, sizeof v); }
static inline float get_gain() { float v = 0; cudaMemcpyFromSymbol(&v, gain, sizeof v); return v; }
} // namespace lib
