#pragma once

namespace acme {

// With relocatable device code, one copy would do for both sources.
__device__ constexpr int primes[] = {2, 3, 5, 7};

} // namespace acme
