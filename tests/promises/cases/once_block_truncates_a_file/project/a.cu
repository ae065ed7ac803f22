#include <lib/lib.cuh>

extern "C" int a()
{
  lib::run<int>(nullptr, std::getenv("TUNING"));
  return 0;
}
