#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  lib::stage first, second;
  first.kernel.entry = step_a;
  second = first;
  return 0;
}
