#pragma once
#include <cuda_runtime.h>

namespace lib {
struct stream_timer {
  long now;
  // Gives the time since the first launch of the process.
  template <class Kernel>
  long launch(Kernel kernel)
  {
    static const long epoch = now;
    kernel<<<1, 1>>>(nullptr);
    return now - epoch;
  }
};
} // namespace lib
