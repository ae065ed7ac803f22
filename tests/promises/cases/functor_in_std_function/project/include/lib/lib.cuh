#pragma once
#include <cuda_runtime.h>
#include <functional>

namespace lib {
struct launch_task {
  void (*kernel)(int*);
  void operator()() const { kernel<<<1, 1>>>(nullptr); }
};
} // namespace lib
