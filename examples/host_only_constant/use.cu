#include <tables/primes.cuh>

__global__ void look_up(int* item)
{
  *item = tables::prime(*item);
}
