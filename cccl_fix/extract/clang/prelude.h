// What libclang needs in place of the CUDA toolkit and the standard library, neither of which
// is read. Declarations are all that it is asked about, so most of these are only names.
#undef __clang__
#undef __clang_major__
#undef __CUDA__
// The syntax of C++20 is read, but #if takes the arms for C++17, which need less of the library.
#undef __cplusplus
#define __cplusplus 201703L
#undef __cpp_concepts
#undef __cpp_impl_three_way_comparison
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ 800
#define CUDART_VERSION 12040
#define CUDA_VERSION 12040
#define __CUDART_API_VERSION 12040
#define __CUDA_API_VER_MAJOR__ 12
#define __CUDA_API_VER_MINOR__ 4
#define __NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define CUDARTAPI
#define NULL nullptr

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__ __align__
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __maxnreg__(...)

#define CCCL_FIX_INTEGERS(bits) \
  typedef __INT##bits##_TYPE__ int##bits##_t; typedef __UINT##bits##_TYPE__ uint##bits##_t;
#define CCCL_FIX_C_TYPES \
  CCCL_FIX_INTEGERS(8) CCCL_FIX_INTEGERS(16) CCCL_FIX_INTEGERS(32) CCCL_FIX_INTEGERS(64) \
  typedef __SIZE_TYPE__ size_t; typedef __PTRDIFF_TYPE__ ptrdiff_t; \
  typedef __INTPTR_TYPE__ intptr_t; typedef __UINTPTR_TYPE__ uintptr_t;
CCCL_FIX_C_TYPES

#define CCCL_FIX_VECTORS(type) struct type##2 {}; struct type##3 {}; struct type##4 {};
CCCL_FIX_VECTORS(char) CCCL_FIX_VECTORS(uchar) CCCL_FIX_VECTORS(short) CCCL_FIX_VECTORS(ushort)
CCCL_FIX_VECTORS(int) CCCL_FIX_VECTORS(uint) CCCL_FIX_VECTORS(float) CCCL_FIX_VECTORS(double)

typedef enum cudaError { cudaSuccess } cudaError_t;
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUkern_st* cudaKernel_t;
typedef struct CUfunc_st* CUfunction;
typedef struct __half {} half;
typedef struct __half2 {} half2;
typedef struct __nv_bfloat16 {} nv_bfloat16;
struct __nv_fp8_e4m3 {};
struct __nv_fp8_e5m2 {};
struct cudaFuncAttributes {};
struct cudaLaunchConfig_t {};
struct cudaLaunchAttribute {};
struct cudaDeviceProp {};
struct cudaKernelNodeParams {};
typedef struct CUgraphNode_st* cudaGraphNode_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
typedef struct CUctx_st* CUcontext;
typedef struct CUkern_st* CUkernel;
typedef struct CUstream_st* CUstream;
typedef int CUdevice;
typedef enum cudaError_enum { CUDA_SUCCESS } CUresult;
typedef enum CUfunction_attribute_enum {} CUfunction_attribute;
enum cudaFuncAttribute {};
enum cudaFuncCache {};
enum cudaSharedMemConfig {};
struct CUtensorMap {};
struct dim3 { constexpr dim3(unsigned = 1, unsigned = 1, unsigned = 1) {} };

namespace std {
CCCL_FIX_C_TYPES
using nullptr_t = decltype(nullptr);
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <bool, class T, class F> struct conditional { using type = T; };
template <class T, class F> struct conditional<false, T, F> { using type = F; };
template <bool B, class T, class F> using conditional_t = typename conditional<B, T, F>::type;
template <class...> using void_t = void;
template <class T> struct add_pointer { using type = T*; };
template <class T> using add_pointer_t = T*;
template <class T, T V> struct integral_constant { static constexpr T value = V; };
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;
template <class T, class U> struct is_same : integral_constant<bool, __is_same(T, U)> {};
template <class T, class U> constexpr bool is_same_v = __is_same(T, U);
template <class T, size_t N> struct array { T elements[N]; };
template <class T, class U> struct pair { T first; U second; };
template <class...> struct tuple {};
template <class...> struct optional {};
template <class...> struct vector { vector(); vector(const vector&); };
template <class...> struct function { function(); function(const function&); };
struct string { string(); string(const string&); };
#define CCCL_FIX_CONCEPT(name) template <class, class...> concept name = true;
CCCL_FIX_CONCEPT(same_as) CCCL_FIX_CONCEPT(derived_from) CCCL_FIX_CONCEPT(convertible_to)
CCCL_FIX_CONCEPT(integral) CCCL_FIX_CONCEPT(signed_integral) CCCL_FIX_CONCEPT(unsigned_integral)
CCCL_FIX_CONCEPT(floating_point) CCCL_FIX_CONCEPT(invocable) CCCL_FIX_CONCEPT(regular_invocable)
CCCL_FIX_CONCEPT(predicate) CCCL_FIX_CONCEPT(constructible_from) CCCL_FIX_CONCEPT(copy_constructible)
CCCL_FIX_CONCEPT(move_constructible) CCCL_FIX_CONCEPT(default_initializable) CCCL_FIX_CONCEPT(copyable)
CCCL_FIX_CONCEPT(movable) CCCL_FIX_CONCEPT(semiregular) CCCL_FIX_CONCEPT(regular)
CCCL_FIX_CONCEPT(equality_comparable) CCCL_FIX_CONCEPT(totally_ordered) CCCL_FIX_CONCEPT(input_iterator)
CCCL_FIX_CONCEPT(output_iterator) CCCL_FIX_CONCEPT(forward_iterator)
CCCL_FIX_CONCEPT(random_access_iterator) CCCL_FIX_CONCEPT(contiguous_iterator)
}
