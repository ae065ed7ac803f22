#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  std::function<void()> job = lib::launch_task{step_a};
  job();
  return 0;
}
