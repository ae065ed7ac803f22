// Objects named `bad_*` decide whether a kernel is configured. Those named `good_*` do not,
// although they are exported too, and are used beside the same calls.
#include <atomic>
#include <cstdio>
#include <map>
#include <mutex>
#include <unordered_set>

#define KEPT __attribute__((noinline))
#define ENLARGE(k) cudaFuncSetAttribute(k, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)
#define LAUNCH(k) k<<<1, 1, 65536>>>()

template <int N>
static __global__ void kernel() {}

inline int device()
{
  int ordinal = 0;
  cudaGetDevice(&ordinal);
  return ordinal;
}

inline void with_a_flag()
{
  static bool bad_flag = false;
  if (!bad_flag) {
    ENLARGE(kernel<0>);
    bad_flag = true;
  }
  LAUNCH(kernel<0>);
}

inline void with_an_initializer()
{
  static cudaError_t bad_initialized = ENLARGE(kernel<1>);
  if (bad_initialized == cudaSuccess) LAUNCH(kernel<1>);
}

template <class T>
struct Plan
{
  static thread_local int bad_ordinal;
  static thread_local int good_count;

  static int prepare()
  {
    int current = device();
    if (current == bad_ordinal) return 0;
    if (cudaDeviceGetAttribute(&good_count, cudaDevAttrMultiProcessorCount, current)) return 1;
    if (ENLARGE(kernel<2>)) return 1;
    bad_ordinal = current;
    return 0;
  }
  static void run()
  {
    if (prepare() == 0) LAUNCH(kernel<2>);
  }
};
template <class T> thread_local int Plan<T>::bad_ordinal = -1;
template <class T> thread_local int Plan<T>::good_count = -1;

inline void with_call_once()
{
  static std::once_flag good_greeting, bad_once;
  std::call_once(good_greeting, [] { std::puts("hello"); });
  std::call_once(bad_once, [] { ENLARGE(kernel<3>); });
  LAUNCH(kernel<3>);
}

inline void with_an_array()
{
  static std::atomic<bool> bad_per_device[16];
  if (!bad_per_device[device()].exchange(true)) ENLARGE(kernel<4>);
  LAUNCH(kernel<4>);
}

inline void with_a_set()
{
  static std::mutex good_mutex;
  static std::unordered_set<int> bad_set;
  std::lock_guard<std::mutex> lock(good_mutex);
  if (bad_set.insert(device()).second) ENLARGE(kernel<5>);
  LAUNCH(kernel<5>);
}

inline void with_a_map(int bytes)
{
  static std::map<int, int> bad_sizes;
  int& largest = bad_sizes[device()];
  if (largest < bytes) {
    ENLARGE(kernel<6>);
    largest = bytes;
  }
  LAUNCH(kernel<6>);
}

KEPT inline bool& flag()
{
  static bool bad_behind_a_getter;
  return bad_behind_a_getter;
}
KEPT inline void set_up() { ENLARGE(kernel<7>); }
inline void through_helpers()
{
  if (!flag()) {
    set_up();
    flag() = true;
  }
  LAUNCH(kernel<7>);
}

KEPT inline void launch_once(bool& done)
{
  if (!done) ENLARGE(kernel<8>);
  done = true;
  LAUNCH(kernel<8>);
}
inline void lends_its_flag()
{
  static bool bad_lent;
  launch_once(bad_lent);
}

__attribute__((cold, noinline)) inline void announce() { std::puts("first"); }
inline void seldom()
{
  static int bad_seldom;
  if (bad_seldom++ == 0) {
    announce();
    ENLARGE(kernel<9>);
  }
  LAUNCH(kernel<9>);
}

[[noreturn]] void fail(int code);
inline void among_checks(int n)
{
  static bool bad_checked;
  if (n > 7 && device() > 3) std::puts("rare");
  if (!bad_checked) {
    if (int code = ENLARGE(kernel<15>)) fail(code);
    bad_checked = true;
  }
  LAUNCH(kernel<15>);
  if (int code = cudaGetLastError()) fail(code);
}

inline void filled_by_the_runtime()
{
  static int bad_blocks;
  if (!bad_blocks) {
    ENLARGE(kernel<16>);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&bad_blocks, kernel<16>, 1, 65536);
  }
  kernel<16><<<bad_blocks, 1, 65536>>>();
}

KEPT inline bool is_first_use()
{
  static bool bad_seen[16];
  int ordinal = device();
  if (bad_seen[ordinal]) return false;
  std::puts("first");
  bad_seen[ordinal] = true;
  return true;
}
inline void behind_a_predicate()
{
  if (is_first_use()) ENLARGE(kernel<17>);
  LAUNCH(kernel<17>);
}

KEPT static void enlarge(void (*function)()) { ENLARGE(function); }
static void ends_in_a_short_jump() { enlarge(kernel<18>); }
inline void with_pthread_once()
{
  static pthread_once_t bad_control = PTHREAD_ONCE_INIT;
  pthread_once(&bad_control, ends_in_a_short_jump);
  LAUNCH(kernel<18>);
}

KEPT inline int look_up_version()
{
  static int good_version;
  if (!good_version) {
    if (cudaDeviceGetAttribute(&good_version, cudaDevAttrComputeCapabilityMajor, 0)) return 1;
  }
  return 0;
}
inline int after_a_lookup_that_may_fail()
{
  if (look_up_version()) return 1;
  return ENLARGE(kernel<19>);
}

inline void with_a_constant()
{
  static bool good_is_wanted = device() > 0;
  if (good_is_wanted) cudaFuncSetCacheConfig(kernel<20>, cudaFuncCachePreferL1);
  kernel<20><<<1, 1>>>();
}

struct Logger
{
  int level, lines;
  Logger() : level(device()), lines(0) {}
  void write(const char* text, int code)
  {
    if (level > 1) lines += std::printf("%s %d\n", text, code);
  }
};
inline Logger& logger()
{
  static Logger good_logger;
  return good_logger;
}
inline bool good_setting;
inline int good_budget = 100;
inline int good_last_error;

inline void with_other_statics()
{
  logger().write("before", 0);
  if (good_budget-- <= 0) return;
  if (good_setting) cudaFuncSetCacheConfig(kernel<10>, cudaFuncCachePreferL1);
  good_last_error = cudaDeviceSynchronize();
  if (good_last_error) return;
  logger().write("configured", ENLARGE(kernel<10>));
  LAUNCH(kernel<10>);
}

inline int with_an_answer()
{
  static int good_answer;
  if (!good_answer) cudaOccupancyMaxActiveBlocksPerMultiprocessor(&good_answer, kernel<11>, 1, 0);
  return good_answer;
}

inline void with_a_choice_of_kernels()
{
  static int good_processors = 0;
  if (!good_processors) cudaDeviceGetAttribute(&good_processors, cudaDevAttrMultiProcessorCount, 0);
  static bool good_is_large = good_processors > 100;
  if (good_is_large) {
    ENLARGE(kernel<12>);
    LAUNCH(kernel<12>);
  } else {
    kernel<13><<<good_processors, 1>>>();
  }
  kernel<14><<<1, 1>>>();
}

#define ENTRY(name, call) extern "C" void name(int n) { call; }
ENTRY(entry0, with_a_flag())
ENTRY(entry1, with_an_initializer())
ENTRY(entry2, for (int i = 0; i < n; ++i) Plan<int>::run())
ENTRY(entry3, with_call_once())
ENTRY(entry4, with_an_array())
ENTRY(entry5, with_a_set())
ENTRY(entry6, with_a_map(n))
ENTRY(entry7, through_helpers())
ENTRY(entry8, lends_its_flag())
ENTRY(entry9, seldom())
ENTRY(entry10, with_other_statics())
ENTRY(entry11, with_an_answer())
ENTRY(entry12, with_a_choice_of_kernels())
ENTRY(entry13, among_checks(n); among_checks(n + 1))
ENTRY(entry14, filled_by_the_runtime())
ENTRY(entry15, behind_a_predicate())
ENTRY(entry16, with_pthread_once(); enlarge(kernel<21>))
ENTRY(entry17, after_a_lookup_that_may_fail())
ENTRY(entry18, with_a_constant())
