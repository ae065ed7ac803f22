// Stand-ins for the toolkit's <nv/target>, used when the project holds no copy of it.
#ifdef __CUDA_ARCH__
#  define NV_IF_TARGET(condition, ...) CCCL_FIX_DEVICE_##condition(__VA_ARGS__)
#else
#  define NV_IF_TARGET(condition, ...) CCCL_FIX_HOST_##condition(__VA_ARGS__)
#endif
#define NV_IF_ELSE_TARGET(condition, ...) NV_IF_TARGET(condition, __VA_ARGS__)
#define CCCL_FIX_BLOCK(...) { __VA_ARGS__; }
#define CCCL_FIX_FIRST(first, ...) CCCL_FIX_BLOCK first
#define CCCL_FIX_SECOND(first, ...) __VA_OPT__(CCCL_FIX_BLOCK __VA_ARGS__)
#define CCCL_FIX_HOST_NV_IS_HOST CCCL_FIX_FIRST
#define CCCL_FIX_HOST_NV_IS_DEVICE CCCL_FIX_SECOND
#define CCCL_FIX_DEVICE_NV_IS_HOST CCCL_FIX_SECOND
#define CCCL_FIX_DEVICE_NV_IS_DEVICE CCCL_FIX_FIRST
