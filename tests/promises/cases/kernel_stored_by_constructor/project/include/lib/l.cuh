#pragma once
namespace lib {
template <class T> __global__ void fill(T*) {}
struct Plan { void (*kernel)(int*); Plan() : kernel(fill<int>) {} };
}
