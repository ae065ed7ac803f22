#include <lib/lib.cuh>

extern "C" int a()
{
  lib::run(nullptr);
  return 0;
}
