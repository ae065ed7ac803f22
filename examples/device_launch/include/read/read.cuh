#pragma once

namespace reading {

template <class Iterator>
static __global__ void read_kernel(Iterator items, int* out)
{
  *out = *items;
}

template <class Iterator>
__host__ __device__ void read(Iterator items, int* out)
{
  read_kernel<Iterator><<<1, 1>>>(items, out);
}

} // namespace reading
