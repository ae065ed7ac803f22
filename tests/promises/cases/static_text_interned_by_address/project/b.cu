#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  bool known = lib::launch(step_b);
  return known != ('b' == 'b');
}
