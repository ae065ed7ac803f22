#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  lib::runner(step_b).run(true);
  return 0;
}
