#include <lib/lib.cuh>
static __global__ void prepare() { lib::twiddles[threadIdx.x] = cospif(threadIdx.x / 128.f); }
extern "C" int a() { prepare<<<1, 256>>>(); return 0; }
