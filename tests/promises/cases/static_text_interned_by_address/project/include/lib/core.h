#pragma once

namespace lib {
bool is_known(const char* site); // Sites are interned by address.
} // namespace lib
