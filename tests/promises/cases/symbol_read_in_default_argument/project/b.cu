#include <lib/lib.cuh>
static __global__ void apply(float* p) { *p = lib::amplify(*p); }
extern "C" int b() { apply<<<1, 1>>>(nullptr); return 0; }
