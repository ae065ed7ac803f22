#include <lib/lib.cuh>

extern "C" int b()
{
  lib::run(nullptr);
  return 0;
}
