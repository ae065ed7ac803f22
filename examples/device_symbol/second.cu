#include <symbols/symbols.cuh>

#include <cstdio>

static __constant__ int setting;

static __global__ void read_back(int* item) { *item = setting; }

bool second()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  const cudaError_t status = symbols::upload(setting, 2);
  read_back<<<1, 1>>>(item);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("second library: %s, and the kernel read %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 2;
}
