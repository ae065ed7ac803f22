#include <lib/lib.cuh>

extern "C" int b()
{
  lib::run<int>(nullptr);
  return lib::take_slot() != 'b' - 'a';
}
