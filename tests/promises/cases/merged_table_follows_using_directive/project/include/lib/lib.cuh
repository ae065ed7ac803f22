#pragma once
#include <cuda_runtime.h>

#include <lib/core.h>
namespace lib {
// Each source picks its order by a using-directive before it includes this file.
__device__ constexpr int weights[] = {1, order, order * order};
} // namespace lib
