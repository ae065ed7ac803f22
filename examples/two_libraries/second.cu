#include <fill/fill.cuh>

#include <cstdio>

static __global__ void own(int* item, int value)
{
  *item = value;
}

bool second()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  cudaMemset(item, 0, sizeof(int));
  fill::set<int><<<1, 1>>>(item, 0);
  const cudaError_t status = fill::launch(own, item, 2);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("second library: %s, and the kernel wrote %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 2;
}
