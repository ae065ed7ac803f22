#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  std::function<void()> job = lib::launch_task{step_b};
  job();
  return 0;
}
