#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  lib::runner(step_a).run(true);
  return 0;
}
