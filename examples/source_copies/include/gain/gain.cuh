#pragma once

#include <cuda_runtime.h>

namespace gain {

static __constant__ int factor;

inline cudaError_t set(int value) { return cudaMemcpyToSymbol(factor, &value, sizeof value); }

} // namespace gain
