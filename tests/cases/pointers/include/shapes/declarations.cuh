// The ways in which such a function can be declared.
#ifndef SHAPES_DECLARATIONS_CUH
#define SHAPES_DECLARATIONS_CUH

#include <cuda_runtime.h>

#include <type_traits>

#define SHAPES_NODISCARD [[nodiscard]]
#define SHAPES_INLINE inline
#define SHAPES_TEMPLATE_INT template <class K> int
#define SHAPES_PUBLIC __attribute__((visibility("default")))
#define SHAPES_DEFINE(name) template <class K> void name(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

namespace shapes::declared {

template <class K>
[[nodiscard]] int hide_after_attribute(K k, int* p) { k<<<1, 1>>>(p); return 0; } // expect: exposed-kernel-pointer

template <class K>
SHAPES_NODISCARD SHAPES_INLINE int hide_after_macros(K k, int* p) { k<<<1, 1>>>(p); return 0; } // expect: exposed-kernel-pointer

template <class K>
const int* const* hide_pointer_result(K k, int* p) { k<<<1, 1>>>(p); return nullptr; } // expect: exposed-kernel-pointer

template <class K>
auto hide_trailing(K k, int* p) noexcept -> decltype(p) { k<<<1, 1>>>(p); return p; } // expect: exposed-kernel-pointer

template <class K, int N = 2, std::enable_if_t<N < 3, int> = 0>
void hide_constrained(K k, int* p, dim3 grid = {}) { k<<<grid, 1>>>(p); } // expect: exposed-kernel-pointer

template <class K>
std::enable_if_t<sizeof(K) == 8> hide_overloaded(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

template <class K>
std::enable_if_t<sizeof(K) != 8> hide_overloaded(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

SHAPES_TEMPLATE_INT hide_macro_head(K k, int* p) { k<<<1, 1>>>(p); return 0; } // expect: exposed-kernel-pointer

SHAPES_DEFINE(hide_generated_one)
SHAPES_DEFINE(hide_generated_two)

template <class Kernel>
void hide_forward(Kernel, int*); // expect: exposed-kernel-pointer

template <class K>
void hide_forward(K k, int* p) { k<<<1, 1>>>(p); }

/// The pragmas go above this comment.
#pragma nv_exec_check_disable
template <class K>
__host__ __device__ void hide_unchecked(K k) // expect: exposed-kernel-pointer
{
#ifndef __CUDA_ARCH__
  cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1);
#else
  (void) k;
#endif
}

#ifdef SHAPES_WIDE
template <class K>
long hide_in_arms(K k, int* p) // expect: exposed-kernel-pointer
#else
template <class K>
int hide_in_arms(K k, int* p) // expect: exposed-kernel-pointer
#endif
{
  k<<<1, 1>>>(p);
  return 0;
}

template <class K>
void hide_specialized(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

template <>
inline void hide_specialized<const void*>(const void* k, int*) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }

template <class K>
void hide_recursive(K k, int* p, int depth) // expect: exposed-kernel-pointer
{
  k<<<1, 1>>>(p);
  if (depth) hide_recursive(k, p, depth - 1);
}

class SHAPES_PUBLIC Exported {
  int size_ = 1;

public:
  template <class K> void hide_in_exported_class(K k, int* p) { k<<<size_, 1>>>(p); } // expect: exposed-kernel-pointer

  template <class K>
  friend void hide_friend(const Exported&, K, int*); // expect: exposed-kernel-pointer

  void hide_beside_virtual(const void* k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); } // expect: exposed-kernel-pointer
  virtual ~Exported() = default;
};

template <class K>
void hide_friend(const Exported& owner, K k, int* p) { k<<<owner.size_, 1>>>(p); }

template <class T>
struct Outer {
  struct Inner {
    template <class K>
    static void hide_nested(K k, T* p); // expect: exposed-kernel-pointer
  };
};

template <class T>
template <class K>
void Outer<T>::Inner::hide_nested(K k, T* p) { k<<<1, 1>>>(p); }

namespace {
template <class K>
void in_unnamed_namespace(K k, int* p) { k<<<1, 1>>>(p); }
} // namespace

namespace __attribute__((visibility("hidden"))) quiet {
template <class K>
void in_hidden_namespace(K k, int* p) { k<<<1, 1>>>(p); }
} // namespace quiet

#pragma GCC visibility push(hidden)
template <class K>
void under_pragma(K k, int* p) { k<<<1, 1>>>(p); }
#pragma GCC visibility pop

// Only the compiler joins the attribute of this declaration to the class below.
struct __attribute__((visibility("hidden"))) DeclaredHidden;
struct DeclaredHidden {
  void go(void (*k)(int*), int* p) { k<<<1, 1>>>(p); }
};

template <class K>
__device__ void on_device_only(K k, cudaFuncAttributes* out) { cudaFuncGetAttributes(out, (const void*) k); }

#ifdef _WIN32
template <class K>
void on_windows_only(K k, int* p) { k<<<1, 1>>>(p); }
#endif

} // namespace shapes::declared

#endif
