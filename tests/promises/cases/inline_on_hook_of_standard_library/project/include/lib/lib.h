#pragma once
#include <cstdlib>
#include <new>

namespace lib {
void count_allocation();
}

// Makes the standard library stop in a way that the device-side handler can share.
namespace std {
void __throw_length_error(const char*) { std::_Exit(0); }
}
