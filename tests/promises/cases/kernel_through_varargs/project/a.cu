#include <lib/l.cuh>
static __global__ void k() {}
extern "C" int a() { lib::prefer_l1(1, (const void*) k); return 0; }
