#pragma once

#include <mutex>
#include <type_traits>

#define SHAPES_KERNEL __global__
#define SHAPES_VOID_KERNEL __global__ void
#define SHAPES_BOUNDS(threads) __launch_bounds__(threads)
#define SHAPES_OPEN namespace shapes { inline namespace v1 {
#define SHAPES_CLOSE } }
#define SHAPES_JOIN(a, b) a##b
#define SHAPES_FILLER(suffix, value) /* expect: exposed-kernel */ \
  template <class T>                                              \
  __global__ void SHAPES_JOIN(hide_fill_, suffix)(T* p)           \
  {                                                               \
    *p = T{value};                                                \
  }

SHAPES_OPEN

template <class T>
__global__ void hide_simple(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
void __global__ SHAPES_BOUNDS(64) hide_bounded(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
SHAPES_BOUNDS(sizeof(T) > 4 ? 64 : 128) SHAPES_KERNEL
typename std::enable_if<std::is_integral<T>::value>::type
hide_by_macro(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
SHAPES_VOID_KERNEL hide_by_void_macro(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
__global__ void
#if defined(SHAPES_TUNED)
__launch_bounds__(256)
#else
__launch_bounds__(128)
#endif
hide_with_arms(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
__global__ void hide_forward(T* p); // expect: exposed-kernel

template <class T>
__global__ void hide_forward(T* p) { *p = T{}; }

template __global__ void hide_forward<float>(float*);

SHAPES_FILLER(zero, 0)
SHAPES_FILLER(one, 1)

template <class T>
__global__ void hide_specialized(T* p) { *p = T{}; } // expect: exposed-kernel

#pragma nv_diag_suppress 20050
template <>
__global__ inline void hide_specialized<float>(float* p) { *p = 1; }

template <class T>
class Box {
  template <class U>
  friend __global__ void hide_befriended(Box<U> box); // expect: exposed-kernel
  T* item_ = nullptr;
};

template <class U>
__global__ void hide_befriended(Box<U> box) { *box.item_ = U{}; }

#ifdef __CUDA_ARCH__
template <class T>
__global__ void hide_per_pass(T* p) { *p = T{}; } // expect: exposed-kernel
#else
template <class T>
__global__ void hide_per_pass(T*) {}
#endif

// Launch caches.

template <class T>
__global__ void hide_tile(T* p) { *p = T{}; } // expect: exposed-kernel

template <class T>
void hide_early_return()
{
  static bool done[8]; // expect: exposed-launch-cache
  int device = 0;
  cudaGetDevice(&device);
  if (done[device]) return;
  cudaFuncSetAttribute(hide_tile<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  done[device] = true;
}

template <class T>
int hide_initialized()
{
  static const int blocks = [] { // expect: exposed-launch-cache
    int count = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&count, hide_tile<T>, 128, 0);
    return count;
  }();
  return blocks;
}

template <class T>
void hide_call_once()
{
  static std::once_flag flag; // expect: exposed-launch-cache
  std::call_once(flag, [] { cudaFuncSetCacheConfig(hide_tile<T>, cudaFuncCachePreferL1); });
}

template <class T>
int hide_asking() // expect: exposed-launch-cache
{
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, hide_tile<T>);
  return attributes.numRegs;
}

template <class T>
int& hide_accessor()
{
  static int registers = -1; // expect: exposed-launch-cache
  return registers;
}

template <class T>
int hide_through_accessor() // expect: exposed-launch-cache
{
  int& registers = hide_accessor<T>();
  if (registers < 0) registers = hide_asking<T>();
  return registers;
}

template <class Action>
void hide_run_once(Action action)
{
  static bool ran = false; // expect: exposed-launch-cache
  if (!ran) action();
  ran = true;
}

template <class T>
void hide_with_callable() // expect: exposed-launch-cache
{
  hide_run_once([] { cudaFuncSetCacheConfig(hide_tile<T>, cudaFuncCachePreferShared); });
}

template <class T>
struct Tuner {
  static int hide_occupancy; // expect: exposed-launch-cache
  static inline bool hide_ready = false; // expect: exposed-launch-cache
  static inline int keep_calls = 0;

  static int hide_prepare() // expect: exposed-launch-cache
  {
    ++keep_calls;
    if (!hide_ready) {
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&hide_occupancy, hide_tile<T>, 128, 0);
      hide_ready = true;
    }
    return hide_occupancy;
  }
};

template <class T>
int Tuner<T>::hide_occupancy = 0;

// It guards a launch, whose effect all libraries share.
template <class T>
void keep_initializing(T* p)
{
  static bool initialized = false;
  if (!initialized) hide_simple<<<1, 1>>>(p);
  initialized = true;
}

inline int keep_device_count()
{
  static int count = 0;
  if (!count) cudaGetDeviceCount(&count);
  return count;
}

SHAPES_CLOSE
