#include <scale/scale.cuh>

#include <cstdio>

int main()
{
  int* item = nullptr;
  int value = 6;
  cudaMalloc(&item, sizeof(int));
  cudaMemcpy(item, &value, sizeof(int), cudaMemcpyHostToDevice);
  scale::multiply<int><<<1, 1>>>(item, 7);
  const cudaError_t status = cudaMemcpy(&value, item, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%s, and 6 * 7 is %d\n", cudaGetErrorName(status), value);
  return value == 42 ? 0 : 1;
}
