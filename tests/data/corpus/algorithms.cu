// Uses CUB and Thrust, also with a functor of internal linkage, which a bare attribute dislikes.
#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>

namespace {
struct Add { __host__ __device__ int operator()(int a, int b) const { return a + b; } };
} // namespace

int use(void* storage, size_t bytes, int* in, int* out)
{
  cub::DeviceReduce::Reduce(storage, bytes, in, out, 9, Add{}, 0);
  cub::DeviceScan::InclusiveScan(storage, bytes, in, out, Add{}, 9);
  cub::DeviceSelect::Unique(storage, bytes, in, out, out, 9);
  thrust::device_vector<int> items(9);
  return thrust::reduce(items.begin(), items.end(), 0, Add{});
}
