#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  lib::stage first, second;
  first.kernel.entry = step_b;
  second = first;
  return 0;
}
