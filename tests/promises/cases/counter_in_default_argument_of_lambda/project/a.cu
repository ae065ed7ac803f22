#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  int ticket = lib::launch(step_a);
  return ticket != 'a' - 'a';
}
