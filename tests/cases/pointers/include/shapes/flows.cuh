// The ways in which a kernel pointer travels to the runtime.
#pragma once
#include <cuda_runtime.h>

#include <array>
#include <tuple>
#include <utility>
#include <vector>

#define SHAPES_TRY(call) do { if ((call) != cudaSuccess) return; } while (0)
#define SHAPES_LAUNCH(what, ...) what<<<1, 1>>>(__VA_ARGS__)
#define SHAPES_FOR_EACH_FLAG(flag, name, ...) \
  if (flag) { constexpr bool name = true; __VA_ARGS__ } else { constexpr bool name = false; __VA_ARGS__ }

namespace shapes {

using Entry = void (*)(int*);

template <class T>
static __global__ void touch(T* p) { *p = 1; }

template <class K>
void hide_chevrons(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

template <class K>
void hide_spaced_chevrons(K k, int* p) { k << <1, 1 >> > (p); } // expect: exposed-kernel-pointer

template <class K>
void hide_dereferenced(K* k, int* p) { (*k)<<<dim3(1, 1), 1, 0, nullptr>>>(p); } // expect: exposed-kernel-pointer

template <class K>
void hide_inside_macro(K k, int* p) { SHAPES_LAUNCH(k, p); } // expect: exposed-kernel-pointer

template <class K>
void hide_macro_argument(K k) // expect: exposed-kernel-pointer
{
  SHAPES_TRY(cudaFuncSetAttribute(k, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
}

template <class K>
void hide_dispatched(K k, bool flag, int* p) // expect: exposed-kernel-pointer
{
  SHAPES_FOR_EACH_FLAG(flag, is_wide, { k<<<is_wide ? 2 : 1, 1>>>(p); })
}

inline void hide_aliased(Entry entry, int* p) { entry<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

inline void hide_spelled_pointer(void (*entry)(int*), int* p) { entry<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

template <class K>
void hide_c_cast(K k, void** args) // expect: exposed-kernel-pointer
{
  cudaLaunchKernel((const void*) k, 1, 1, args, 0, nullptr);
}

template <class K>
void hide_initializer(K k) // expect: exposed-kernel-pointer
{
  cudaFuncAttributes attributes;
  const cudaError_t status(cudaFuncGetAttributes(&attributes, k));
  (void) status;
}

template <class K>
void hide_chosen(K a, K b, bool first, int* p) // expect: exposed-kernel-pointer
{
  K chosen;
  chosen = first ? a : b;
  chosen<<<1, 1>>>(p);
}

template <class K>
void hide_extended(K&& k, int* p) // expect: exposed-kernel-pointer
{
  cudaLaunchConfig_t config{};
  cudaLaunchKernelEx(&config, std::forward<K>(k), p);
}

template <class K>
void hide_graph_node(K k, cudaGraph_t graph) // expect: exposed-kernel-pointer
{
  cudaKernelNodeParams params{};
  params.func = reinterpret_cast<void*>(k);
  cudaGraphNode_t node;
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &params);
}

template <class... Args>
void hide_pack(Args&&... args) { hide_chevrons(std::forward<Args>(args)...); } // expect: exposed-kernel-pointer

// The first element of that pack is the kernel, and this passes only the second.
template <class Pointer>
void keep_second_of_pack(Pointer p) { hide_pack(touch<int>, p); }

template <class Kernels>
void hide_each(const Kernels& kernels, int* p) // expect: exposed-kernel-pointer
{
  for (auto k : kernels) k<<<1, 1>>>(p);
}

template <class Tuple>
void hide_tuple(const Tuple& job) { std::get<0>(job)<<<1, 1>>>(std::get<1>(job)); } // expect: exposed-kernel-pointer

template <class K>
void hide_captured(K k, int* p) { [=] { k<<<1, 1>>>(p); }(); } // expect: exposed-kernel-pointer

template <class T>
void hide_lambda_parameter(T* p) // expect: exposed-kernel-pointer
{
  auto go = [&](auto k) { k<<<1, 1>>>(p); };
  go(touch<T>);
}

template <class T>
void hide_local_class(T* p) // expect: exposed-kernel-pointer
{
  struct Runner {
    void go(void (*k)(T*), T* q) { k<<<1, 1>>>(q); }
  };
  Runner{}.go(touch<T>, p);
}

template <class K>
void hide_in_device_arm_too(K k, int* p) // expect: exposed-kernel-pointer
{
#if defined(SHAPES_VERBOSE)
  if (p) {
#else
  if (!p) {
#endif
    k<<<1, 1>>>(p);
  }
}

struct Job {
  int blocks;
  Entry entry;
  Entry get() const { return entry; }
  void set(Entry other) { entry = other; }
  int keep_size() const { return blocks; }
};

inline void hide_job(const Job& job, int* p) { job.entry<<<job.blocks, 1>>>(p); } // expect: exposed-kernel-pointer

inline void hide_accessor(const Job* job, int* p) { job->get()<<<1, 1>>>(p); } // expect: exposed-kernel-pointer

inline void hide_aggregate(Entry entry, int* p) { hide_job(Job{1, entry}, p); } // expect: exposed-kernel-pointer

inline void hide_setter(Entry entry, int* p) // expect: exposed-kernel-pointer
{
  Job job{};
  job.set(entry);
  hide_job(job, p);
}

// Only the size comes from the caller.
inline void keep_own_job(int blocks, int* p) { hide_job(Job{blocks, touch<int>}, p); }

inline void keep_other_field(const Job& like, int* p) { touch<<<like.blocks, 1>>>(p); }

template <class K>
class Stored {
public:
  explicit Stored(K k) : kernel_(k) {}
  void hide_method(int* p) const; // expect: exposed-kernel-pointer
  void hide_through_method(int* p) const { this->hide_method(p); } // expect: exposed-kernel-pointer

private:
  K kernel_;
};

template <class K>
void Stored<K>::hide_method(int* p) const { kernel_<<<1, 1>>>(p); }

template <class K>
void hide_constructed(K k, int* p) // expect: exposed-kernel-pointer
{
  Stored<K> stored(k);
  stored.hide_through_method(p);
}

struct hide_Functor {
  template <class K>
  void operator()(K k, int* p) const { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer
};

template <class K>
void hide_via_functor(K k, int* p) { hide_Functor{}(k, p); } // expect: exposed-kernel-pointer

struct hide_Configured {
  template <class K>
  explicit hide_Configured(K k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); } // expect: exposed-kernel-pointer
};

template <class K>
void hide_via_constructor(K k) { hide_Configured configured(k); } // expect: exposed-kernel-pointer

struct Base {
  template <class K>
  static void hide_inherited(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer
};

struct Derived : Base {
  template <class K>
  void hide_from_derived(K k, int* p) { hide_inherited(k, p); } // expect: exposed-kernel-pointer
};

template <class Policy, class K>
void hide_dependent_call(K k, int* p) { Policy::hide_inherited(k, p); } // expect: exposed-kernel-pointer

// A namesake in another class takes a host callback.
struct Gpu {
  template <class K>
  void run(K k, int* p) { k<<<1, 1>>>(p); } // expect: exposed-kernel-pointer
};
struct Cpu {
  template <class K>
  void run(K k, int* p) { k(p); }
};

template <class K>
void keep_on_cpu(K kernel, int* p) { Cpu{}.run(kernel, p); }

template <class K>
void hide_on_gpu(K f, int* p) // expect: exposed-kernel-pointer
{
  using Device = Gpu;
  Device device;
  device.run(f, p);
}

template <class K>
void keep_shadowed(K k, int* p)
{
  k(p);
  {
    auto k = touch<int>;
    k<<<1, 1>>>(p);
  }
}

template <void (*Kernel)(int*)>
void launch_fixed(int* p) { Kernel<<<1, 1>>>(p); }

// A handle means the same in every library.
inline void keep_handle(cudaKernel_t handle, void** args)
{
  cudaLaunchKernel(static_cast<const void*>(handle), 1, 1, args, 0, nullptr);
}

template <class T>
const void* hide_returned() { return reinterpret_cast<const void*>(touch<T>); } // expect: exposed-kernel-pointer

template <class T>
const void* hide_returned_again() { return hide_returned<T>(); } // expect: exposed-kernel-pointer

template <class T>
void hide_out_parameter(void (**out)(T*)) { *out = touch<T>; } // expect: exposed-kernel-pointer

inline Job hide_in_object() // expect: exposed-kernel-pointer
{
  Job job{};
  job.entry = &touch<int>;
  return job;
}

inline int keep_field_of_object() { return hide_in_object().blocks; }

inline bool keep_comparison(Entry other) { return other == touch<int>; }

} // namespace shapes
