#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  lib::replay(lib::record(step_b));
  return 0;
}
