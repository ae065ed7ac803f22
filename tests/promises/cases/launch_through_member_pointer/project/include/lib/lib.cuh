#pragma once
#include <cuda_runtime.h>

namespace lib {
class runner {
public:
  explicit runner(void (*kernel)(int*)) : kernel_(kernel) {}
  void run(bool wide)
  {
    auto how = wide ? &runner::run_wide : &runner::run_narrow;
    (this->*how)();
  }
private:
  void run_wide() { kernel_<<<64, 256>>>(nullptr); }
  void run_narrow() { kernel_<<<1, 32>>>(nullptr); }
  void (*kernel_)(int*);
};
} // namespace lib
