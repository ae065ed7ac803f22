#include <read/read.cuh>

#include <cstdio>

struct Counter
{
  int value;
  __host__ __device__ explicit Counter(int start) : value(start) {}
  __host__ __device__ Counter(const Counter& other) : value(other.value) {}
  __host__ __device__ int operator*() const { return value; }
};

static __global__ void parent(int* out)
{
  reading::read(Counter{2}, out);
}

int main()
{
  int* out = nullptr;
  int got[2] = {};
  cudaMalloc(&out, sizeof(got));
  reading::read(Counter{1}, out);
  parent<<<1, 1>>>(out + 1);
  cudaMemcpy(got, out, sizeof(got), cudaMemcpyDeviceToHost);
  std::printf("from the host: %d, from the device: %d\n", got[0], got[1]);
  return got[0] == 1 && got[1] == 2 ? 0 : 1;
}
