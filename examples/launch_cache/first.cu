#include <tiles/tiles.cuh>

#include <cstdio>

bool first()
{
  int* item = nullptr;
  int result = 0;
  cudaMalloc(&item, sizeof(int));
  cudaMemset(item, 0, sizeof(int));
  const cudaError_t status = tiles::run(item, 1);
  cudaMemcpy(&result, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("first library: %s, and the kernel wrote %d\n", cudaGetErrorName(status), result);
  return status == cudaSuccess && result == 1;
}
