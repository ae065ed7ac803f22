#pragma once
#include <cuda_runtime.h>
#include <optional>

namespace lib {
struct plan {
  explicit plan(void (*kernel)(int*)) { cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 128, 0); }
  int blocks;
};
} // namespace lib
