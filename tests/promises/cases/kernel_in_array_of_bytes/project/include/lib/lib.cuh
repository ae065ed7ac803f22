#pragma once
#include <cuda_runtime.h>
#include <cstring>
#include <algorithm>

namespace lib {
struct command { unsigned char bytes[32]; };
template <class Kernel>
static command record(Kernel kernel)
{
  command made;
  std::memcpy(made.bytes, &kernel, sizeof kernel);
  return made;
}
inline void replay(const command& made)
{
  const void* entry;
  std::copy_n(made.bytes, sizeof entry, reinterpret_cast<unsigned char*>(&entry));
  cudaLaunchKernel(entry, 1, 1, nullptr, 0, nullptr);
}
} // namespace lib
