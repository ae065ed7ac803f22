#pragma once
#include <cuda_runtime.h>

namespace lib {
struct scoped_launch {
  explicit scoped_launch(void (*kernel)(int*)) { kernel<<<1, 1>>>(nullptr); }
};
struct timed_launch : scoped_launch {
  using scoped_launch::scoped_launch;
  float elapsed = 0;
};
} // namespace lib
