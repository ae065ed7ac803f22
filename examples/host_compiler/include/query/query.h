#pragma once

#include <cuda_runtime_api.h>

namespace query {

static inline int register_count(void (*kernel)())
{
  cudaFuncAttributes attributes{};
  cudaFuncGetAttributes(&attributes, kernel);
  return attributes.numRegs;
}

} // namespace query
