#include <srt/sort.cuh>
struct Hit { double data[16]; };
static __global__ void trace(Hit* hits) { srt::sort(hits + 2 * threadIdx.x); }
void render(Hit* hits) { trace<<<1, 32>>>(hits); }
