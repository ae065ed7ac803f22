#include <tables/primes.cuh>

__global__ void second(const int** out)
{
  *out = tables::primes;
}
