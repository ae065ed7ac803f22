#pragma once
namespace gemm {
template <class T> __global__ void kernel(T* p) { p[0] = T{}; }
template <class T> struct Gemm {
  static const cudaError_t status;
  static cudaError_t run(T* p)
  {
    if (status == cudaSuccess) kernel<T><<<1, 1, 65536>>>(p);
    return status;
  }
};
template <class T>
const cudaError_t Gemm<T>::status = cudaFuncSetAttribute(kernel<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
}
