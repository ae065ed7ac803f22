// Built twice, with -DNAME=first and -DNAME=second.
#include <cuda/std/iterator>

__global__ void NAME(const void** out) { *out = &cuda::std::ranges::advance; }
