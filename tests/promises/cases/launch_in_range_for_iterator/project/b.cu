#include <sweep/sweep.cuh>
static __global__ void wave() {}
extern "C" int b() { return sweep::advance((const void*) wave, 2) != 1; }
