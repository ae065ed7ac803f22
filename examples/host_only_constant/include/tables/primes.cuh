#pragma once

namespace tables {

constexpr int primes[] = {2, 3, 5, 7};

__host__ __device__ inline int prime(int index)
{
  return primes[index];
}

} // namespace tables
