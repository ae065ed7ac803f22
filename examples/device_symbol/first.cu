#include <symbols/symbols.cuh>

#include <cstdio>

static __constant__ int setting;

static __global__ void read_back(int* item) { *item = setting; }

bool first()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  const cudaError_t status = symbols::upload(setting, 1);
  read_back<<<1, 1>>>(item);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("first library: %s, and the kernel read %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 1;
}
