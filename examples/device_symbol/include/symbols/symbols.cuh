#pragma once

#include <cuda_runtime.h>

namespace symbols {

template <class T>
cudaError_t upload(const T& symbol, const T& value)
{
  return cudaMemcpyToSymbol(symbol, &value, sizeof(T));
}

} // namespace symbols
