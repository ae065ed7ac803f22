#include <lib/c.cuh>
static __global__ void k(float* p) { *p = lib::gain; }
extern "C" int b() { lib::set_gain(1); k<<<1, 1>>>(nullptr); return 0; }
