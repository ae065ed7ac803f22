#pragma once

namespace tables {
__device__ constexpr int primes[] = {2, 3, 5, 7};
}
