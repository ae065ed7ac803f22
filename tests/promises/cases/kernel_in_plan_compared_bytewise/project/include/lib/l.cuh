#pragma once
namespace lib {
template <class T> __global__ void copy(T* p) { *p = T{}; }
struct Plan { const void* kernel; long blocks; };
Plan captured();
}
