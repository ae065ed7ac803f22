#include <lib/lib.cuh>
static __global__ void apply(float* p) { *p *= lib::gain; }
extern "C" int b() { std::printf("gain %f\n", lib::get_gain()); apply<<<1, 1>>>(nullptr); return 0; }
