#include <lib/lib.cuh>

extern "C" int a()
{
  lib::run<int>(nullptr);
  return lib::take_slot() != 'a' - 'a';
}
