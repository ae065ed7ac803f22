#include "launch.cuh"
#include "support.cuh"
#include "table.cuh"

#include <acme/acme.cuh>
#include <tiny/tiny.cuh>

static __device__ int chosen;

static __global__ void choose()
{
  chosen = acme::primes[chosen % 4];
}

cudaError_t acme::run()
{
  prepare();
  tiny::idle<1><<<1, 1>>>();
  return launch(choose);
}

void clear_one(int* item)
{
  acme::clear<<<1, 1>>>(item);
}
