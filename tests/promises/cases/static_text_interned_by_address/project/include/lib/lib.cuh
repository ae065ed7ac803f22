#pragma once
#include <cuda_runtime.h>
#include <lib/core.h>

namespace lib {
template <class Kernel>
bool launch(Kernel kernel)
{
  static const char* const site = "lib::launch";
  kernel<<<1, 1>>>(nullptr);
  return is_known(site);
}
} // namespace lib
