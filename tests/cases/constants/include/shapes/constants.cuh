#pragma once

#if defined(__CUDA_ARCH__)
#  define SHAPES_CONSTANT static const __device__ // expect: duplicated-device-constant
#else
#  define SHAPES_CONSTANT static constexpr
#endif
#define SHAPES_TABLE __constant__ const // expect: duplicated-device-constant
#define SHAPES_DEVICE __device__
#define SHAPES_DECLARE(name, value) __device__ constexpr Pair name{value, value}; // expect: duplicated-device-constant

namespace shapes {

struct Pair {
  int first, second;
  __host__ __device__ constexpr int operator()(int x) const { return first * x + second; }
  __host__ __device__ constexpr int scaled(int x) const { return first * x; }
};
using FrozenPair = const Pair;

SHAPES_CONSTANT Pair once_by_macro{1, 2};
SHAPES_TABLE int once_in_table[] = {1, 2};
SHAPES_DECLARE(once_generated, 3)
__device__ constexpr Pair once_plain{1, 2}; // expect: duplicated-device-constant
static __device__ const int once_static[2] = {1, 2}; // expect: duplicated-device-constant
static SHAPES_DEVICE constexpr auto once_deduced = Pair{1, 2}; // expect: duplicated-device-constant
__constant__ const float once_in_constant_memory = 1.5f; // expect: duplicated-device-constant
alignas(16) __device__ constexpr int once_aligned[4] = {}; // expect: duplicated-device-constant

static __device__ int twice_mutable;
static __device__ const int* twice_pointer_to_const;

constexpr int indexed[] = {2, 3, 5}; // expect: host-only-constant
static constexpr Pair called{1, 2}; // expect: host-only-constant
constexpr Pair with_method{3, 4}; // expect: host-only-constant
constexpr int by_reference = 7; // expect: host-only-constant
constexpr int by_address = 8; // expect: host-only-constant
const int looped[] = {1, 2, 3}; // expect: host-only-constant

constexpr int by_value = 9;
constexpr Pair field_only{5, 6};
constexpr int measured[] = {1, 2};
constexpr int shadowed[] = {1, 2};
constexpr int folded[] = {1, 2};

__host__ __device__ inline int read(const int& value) { return value; }
__host__ __device__ inline int copy(int value) { return value; }

__host__ __device__ inline int mix(int i)
{
  const int shadowed[] = {0, 0};
  constexpr int first = folded[0];
  const int* address = &by_address;
  int sum = indexed[i] + called(i) + with_method.scaled(i) + read(by_reference) + *address;
  for (int item : looped) sum += item;
  return sum + copy(by_value) + field_only.first + int(sizeof(measured)) + shadowed[i] + first;
}

} // namespace shapes
