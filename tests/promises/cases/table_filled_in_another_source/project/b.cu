#include <lib/lib.cuh>
static __global__ void apply(float* p) { p[threadIdx.x] *= lib::twiddles[threadIdx.x]; }
extern "C" int b() { apply<<<1, 256>>>(nullptr); return 0; }
