#pragma once

namespace acme {

// Public, so it is judged for any user, however this project is built.
template <class T>
__global__ void clear(T* item)
{
  *item = T{};
}

__attribute__((visibility("default"))) cudaError_t run();

} // namespace acme
