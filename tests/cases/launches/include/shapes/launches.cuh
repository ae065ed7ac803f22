#pragma once

#include <nv/target>

#ifdef __CUDACC_RDC__
#  define SHAPES_RUNTIME __host__ __device__
#else
#  define SHAPES_RUNTIME __host__
#endif

namespace shapes {

struct Counted {
  int value;
  __host__ __device__ Counted(int start) : value(start) {}
  __host__ __device__ Counted(const Counted& other) : value(other.value) {}
  __host__ __device__ int operator*() const { return value; }
};
struct Plain { int value; };
struct Holder { Counted counted; };

template <class It>
static __global__ void add(char bias, It it, double scale, int* out) { *out = int(*it * scale) + bias; }

template <class T>
static __global__ void store(T item, int* out) { *out = sizeof(item); }

template <class T>
static __global__ void unwrap(Holder holder, T* out) { *out = *holder.counted; }

// The literals are converted to the kernel's parameter types.
template <class It>
SHAPES_RUNTIME void dependent(It it, int* out)
{
  add<It><<<1, 1>>>(1, it, 2, out); // expect: host-device-launch unsafe
}

inline SHAPES_RUNTIME void through_field(const Holder& holder, int* out, cudaStream_t stream)
{
  unwrap<int> <<<dim3(1), 1, 0, stream>>> (holder, out); // expect: host-device-launch unsafe
}

template <class T>
SHAPES_RUNTIME void deduced(T item, int* out)
{
  store<<<1, 1>>>(item, out); // expect: host-device-launch no-fix
}

inline SHAPES_RUNTIME void trivial(Plain item, int* out) { store<Plain><<<1, 1>>>(item, out); }

template <class T>
SHAPES_RUNTIME void pointers(T* item, int* out) { store<T*><<<1, 1>>>(item, out); }

template <class T>
void host_only(T item, int* out) { store<T><<<1, 1>>>(item, out); }

template <class T>
static __global__ void guarded_kernel(T* out) { *out = 1; }

template <class T>
static __global__ void targeted_kernel(T* out) { *out = 2; }

template <class T>
static __global__ void named_kernel(T* out) { *out = 3; }

template <class T>
__host__ __device__ void guarded([[maybe_unused]] T* out)
{
#if !defined(__CUDA_ARCH__)
  guarded_kernel<T><<<1, 1>>>(out); // expect: dropped-kernel-instantiation
#endif
}

template <class T>
__host__ __device__ void targeted([[maybe_unused]] T* out)
{
  NV_IF_TARGET(NV_IS_HOST, (targeted_kernel<T><<<1, 1>>>(out);)); // expect: dropped-kernel-instantiation
}

template <class T>
__host__ __device__ void named([[maybe_unused]] T* out)
{
  (void) named_kernel<T>;
#ifndef __CUDA_ARCH__
  named_kernel<T><<<1, 1>>>(out);
#endif
}

template <class T>
__host__ __device__ void guarded_and_deduced([[maybe_unused]] T* out)
{
#ifndef __CUDA_ARCH__
  guarded_kernel<<<1, 1>>>(out); // expect: dropped-kernel-instantiation no-fix
#endif
}

template <class T>
__host__ __device__ void guarded_alias([[maybe_unused]] T* out)
{
#ifndef __CUDA_ARCH__
  using Item = T;
  guarded_kernel<Item><<<1, 1>>>(out); // expect: dropped-kernel-instantiation no-fix
#endif
}

} // namespace shapes
