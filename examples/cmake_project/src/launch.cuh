#pragma once

namespace acme {

// The shared library and the module each have a copy.
template <class Kernel>
cudaError_t launch(Kernel kernel)
{
  kernel<<<1, 1>>>();
  return cudaGetLastError();
}

} // namespace acme
