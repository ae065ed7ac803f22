#include <lib/lib.cuh>

extern "C" int b()
{
  lib::run<int>(nullptr, std::getenv("TUNING"));
  return 0;
}
