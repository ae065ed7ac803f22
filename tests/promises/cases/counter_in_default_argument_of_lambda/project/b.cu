#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  int ticket = lib::launch(step_b);
  return ticket != 'b' - 'a';
}
