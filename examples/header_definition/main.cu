#include <tally/tally.cuh>

#include <cstdio>

void add_in_other_source();

static __global__ void add_forty(int* result)
{
  tally::add(40);
  *result = tally::total;
}

int main()
{
  int* result = nullptr;
  int total = 0;
  cudaMalloc(&result, sizeof(int));
  add_in_other_source();
  add_forty<<<1, 1>>>(result);
  const cudaError_t status = cudaMemcpy(&total, result, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%s, and the two sources added up to %d\n", cudaGetErrorName(status), total);
  return total == 42 ? 0 : 1;
}
