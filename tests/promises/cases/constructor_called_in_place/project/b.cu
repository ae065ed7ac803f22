#include <lib/lib.cuh>
static __global__ void step_b(int* p) { *p = 1; }
extern "C" int b()
{
  std::optional<lib::plan> lazy;
  lazy = lib::plan(step_b);
  std::optional<lib::plan> direct(std::in_place, step_b);
  return 0;
}
