#include <lib/lib.cuh>
static __global__ void step_a(int* p) { *p = 1; }
extern "C" int a()
{
  std::optional<lib::plan> lazy;
  lazy = lib::plan(step_a);
  std::optional<lib::plan> direct(std::in_place, step_a);
  return 0;
}
