#pragma once
#include <cuda_runtime.h>

namespace lib {
static inline int next_ticket() { static int count = 0; return count++; }
struct options { int ticket = next_ticket(); };

template <class Kernel>
int launch(Kernel kernel)
{
  auto submit = [&](options given = {}) { kernel<<<1, 1>>>(nullptr); return given.ticket; };
  return submit();
}
} // namespace lib
