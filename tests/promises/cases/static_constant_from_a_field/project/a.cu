#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  long since = lib::stream_timer{'a'}.launch(step_a);
  return since != 'a' - 'a';
}
