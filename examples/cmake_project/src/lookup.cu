#include "table.cuh"

static __global__ void look_up(int* item)
{
  *item = acme::primes[*item];
}

void look_up_one(int* item)
{
  look_up<<<1, 1>>>(item);
}
