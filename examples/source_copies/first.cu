#include <gain/gain.cuh>

#include <cstdio>

static __global__ void read_back(int* item) { *item = gain::factor; }

bool first()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  const cudaError_t status = gain::set(1);
  read_back<<<1, 1>>>(item);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("first source: %s, and the kernel read %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 1;
}
