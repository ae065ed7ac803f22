#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  lib::timed_launch run(step_b);
  return 0;
}
