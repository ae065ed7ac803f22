#pragma once

namespace tables::detail {
static constexpr int primes[] = {2, 3, 5, 7};
}
