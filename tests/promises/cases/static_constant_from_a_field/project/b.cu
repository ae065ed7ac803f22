#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  long since = lib::stream_timer{'b'}.launch(step_b);
  return since != 'b' - 'a';
}
