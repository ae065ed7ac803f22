#include <tables/primes.cuh>

__global__ void first(const int** out)
{
  *out = tables::primes;
}
