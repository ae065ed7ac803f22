#pragma once

namespace tally {

__device__ int total;

__device__ void add(int amount) { atomicAdd(&total, amount); }

} // namespace tally
