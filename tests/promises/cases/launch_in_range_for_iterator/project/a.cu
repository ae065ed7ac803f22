#include <sweep/sweep.cuh>
static __global__ void heat() {}
extern "C" int a() { return sweep::advance((const void*) heat, 2) != 1; }
