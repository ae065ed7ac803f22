#pragma once
namespace cp {
template <class T> __global__ void copy(T* p) { p[1] = p[0]; }
template <> __global__ void copy<char>(char* p); // vectorized, in a.cu
}
