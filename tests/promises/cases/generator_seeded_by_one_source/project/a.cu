#include <lib/lib.cuh>
static __global__ void seed() { lib::states[threadIdx.x] = threadIdx.x + 1; }
static __global__ void shuffle(unsigned* p) { *p = lib::draw(); }
extern "C" int a() { seed<<<1, 256>>>(); shuffle<<<1, 256>>>(nullptr); return 0; }
