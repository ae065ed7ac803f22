#pragma once
#include <string>

namespace lib {
void set_block(const std::string& key, int size);
int block_for(const std::string& key);
} // namespace lib
