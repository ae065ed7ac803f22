// Functions named `bad_*` hand an argument to CUDA as a kernel. Those named `good_*` do not,
// although most of them take a pointer of a kernel's type.
#include <utility>

#define KEPT __attribute__((noinline, used))
#define HIDDEN __attribute__((noinline, visibility("hidden")))

using Entry = void (*)(int*);

__global__ void plain_kernel(int* p) { *p = 1; }
extern "C" __global__ void c_kernel(int* p) { *p = 2; }
static __global__ void internal_kernel(int* p) { *p = 3; }
__device__ int not_a_kernel;

namespace demo {
inline namespace __2 {

template <class T>
__global__ void template_kernel(T* p) { *p = 4; }

template <class K>
KEPT void bad_launch(K k, int* p) { k<<<1, 1>>>(p); }

template <class K, class... Arguments>
KEPT void bad_forwarding(const K& k, Arguments&&... arguments)
{
  k<<<2, 32, 0, 0>>>(std::forward<Arguments>(arguments)...);
}

template <class K>
KEPT int bad_occupancy(K k)
{
  int blocks = 0;
  cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, k, 128, 0);
  return blocks;
}

HIDDEN void configure(Entry k) { cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 64); }
KEPT void bad_through_hidden(int, Entry k) { configure(k); }
KEPT void bad_on_the_stack(long, long, long, long, long, long, Entry k, int* p) { k<<<1, 1>>>(p); }
KEPT void bad_untyped(const void* k, void** arguments) { cudaLaunchKernel(k, 1, 1, arguments, 0, nullptr); }
extern "C" KEPT void bad_in_c(void* k) { cudaFuncSetCacheConfig(k, cudaFuncCachePreferL1); }

KEPT void bad_in_a_switch(int which, Entry k, int* p)
{
  switch (which) {
    case 0: p[3] = 7; break;
    case 1: p[1] += 2; break;
    case 2: k<<<1, 1>>>(p); break;
    case 3: p[5] *= 3; break;
    case 4: p[8] -= 9; break;
    case 5: p[2] ^= 1; break;
  }
}

template <class K>
struct Plan
{
  int blocks;
  K k;
  KEPT Plan(int b, K entry) : blocks(b), k(entry) {}
  KEPT void bad_member(int* p) const { k<<<blocks, 1>>>(p); }
  KEPT int good_accessor() const { return blocks; }
};

KEPT void bad_through_an_object(Entry k, int* p) { Plan<Entry>(1, k).bad_member(p); }

template <class F>
KEPT void good_callback(F f, int* p) { f(p); }

KEPT void good_callback_after_a_launch(Entry f, int* p)
{
  internal_kernel<<<1, 1>>>(p);
  f(p);
}

KEPT void good_callback_beside_a_kernel(Entry f, int* p)
{
  if (bad_occupancy(internal_kernel) == 0) f(p);
}

KEPT void good_stream_callback(void (*f)(void*), void* data) { cudaLaunchHostFunc(0, f, data); }
KEPT void good_data(const void* from, void* to) { cudaMemcpy(to, from, 4, cudaMemcpyDefault); }

struct Source
{
  virtual int* next() = 0;
};
KEPT void good_virtual_argument(Source& source, Entry) { internal_kernel<<<1, 1>>>(source.next()); }

// Has no type that a kernel pointer could have.
struct Opaque
{
  Entry k;
};
KEPT void only_when_thorough(const Opaque& opaque, int* p) { opaque.k<<<1, 1>>>(p); }

} // namespace __2
} // namespace demo

void host_function(int* p) { *p = 5; }

int use(int* p, float* q)
{
  using namespace demo;
  bad_launch(template_kernel<int>, p);
  bad_launch(c_kernel, p);
  template_kernel<<<1, 1>>>(q);
  bad_forwarding(&plain_kernel, p);
  good_callback(host_function, p);
  return Plan<Entry>(1, plain_kernel).good_accessor();
}
