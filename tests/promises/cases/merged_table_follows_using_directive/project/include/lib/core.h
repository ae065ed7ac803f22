#pragma once

namespace lib {
namespace linear { constexpr int order = 1; }
namespace cubic { constexpr int order = 3; }
} // namespace lib
