#include <tiles/tiles.cuh>

#include <cstdio>

bool second()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  cudaMemset(item, 0, sizeof(int));
  const cudaError_t status = tiles::run(item, 2);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("second library: %s, and the kernel wrote %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 2;
}
