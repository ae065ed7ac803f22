#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  bool known = lib::launch(step_a);
  return known != ('a' == 'b');
}
