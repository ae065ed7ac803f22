#include <lib/lib.cuh>
static __global__ void dropout(unsigned* p) { *p = lib::draw(); }
extern "C" int b() { dropout<<<1, 256>>>(nullptr); return 0; }
