// Stand-ins for the toolkit's <nv/target>, used when the project holds no copy of it.
// Any condition that is not named here tests the architecture: false on the host, open on the device.
#ifdef __CUDA_ARCH__
#  define NV_IF_TARGET(condition, ...) CCCL_FIX_ARMS(CCCL_FIX_DEVICE_##condition, CCCL_FIX_BOTH)(__VA_ARGS__)
#else
#  define NV_IF_TARGET(condition, ...) CCCL_FIX_ARMS(CCCL_FIX_HOST_##condition, CCCL_FIX_SECOND)(__VA_ARGS__)
#endif
#define NV_IF_ELSE_TARGET(condition, ...) NV_IF_TARGET(condition, __VA_ARGS__)

// A known condition expands to two arguments, which pushes the default aside.
#define CCCL_FIX_ARMS(...) CCCL_FIX_PICK(__VA_ARGS__)
#define CCCL_FIX_PICK(unknown, arms, ...) arms
#define CCCL_FIX_HOST_NV_IS_HOST , CCCL_FIX_FIRST
#define CCCL_FIX_HOST_NV_ANY_TARGET , CCCL_FIX_FIRST
#define CCCL_FIX_DEVICE_NV_IS_HOST , CCCL_FIX_SECOND
#define CCCL_FIX_DEVICE_NV_NO_TARGET , CCCL_FIX_SECOND
#define CCCL_FIX_DEVICE_NV_IS_DEVICE , CCCL_FIX_FIRST
#define CCCL_FIX_DEVICE_NV_ANY_TARGET , CCCL_FIX_FIRST

#define CCCL_FIX_BLOCK(...) { __VA_ARGS__; }
#define CCCL_FIX_FIRST(first, ...) CCCL_FIX_BLOCK first
#define CCCL_FIX_SECOND(first, ...) __VA_OPT__(CCCL_FIX_BLOCK __VA_ARGS__)
#define CCCL_FIX_BOTH(first, ...) if (__CUDA_ARCH__) CCCL_FIX_BLOCK first __VA_OPT__(else CCCL_FIX_BLOCK __VA_ARGS__)

// A macro cannot call itself, so each case has its own.
#define NV_DISPATCH_TARGET(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_2(__VA_ARGS__))))
#define CCCL_FIX_CASE_2(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_3(__VA_ARGS__))))
#define CCCL_FIX_CASE_3(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_4(__VA_ARGS__))))
#define CCCL_FIX_CASE_4(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_5(__VA_ARGS__))))
#define CCCL_FIX_CASE_5(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_6(__VA_ARGS__))))
#define CCCL_FIX_CASE_6(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_7(__VA_ARGS__))))
#define CCCL_FIX_CASE_7(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_8(__VA_ARGS__))))
#define CCCL_FIX_CASE_8(condition, code, ...) NV_IF_TARGET(condition, code __VA_OPT__(, (CCCL_FIX_CASE_9(__VA_ARGS__))))
