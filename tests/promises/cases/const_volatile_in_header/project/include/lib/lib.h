#pragma once

namespace lib {
// volatile, so that the compiler does not fold the rounding away.
const volatile float round_magic = 12582912.f;
} // namespace lib
