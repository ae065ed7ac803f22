#include <lib/l.cuh>
#include <cstring>
extern "C" int b() { lib::Plan now{(const void*) lib::copy<int>, 1}, old = lib::captured(); return std::memcmp(&now, &old, sizeof now) != 0; }
