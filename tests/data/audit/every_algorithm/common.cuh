// The sources in this folder instantiate CUB's and Thrust's device algorithms. They are never run.
#pragma once

#include <cstddef>

struct Less
{
  __host__ __device__ bool operator()(int a, int b) const { return a < b; }
};

struct IsOdd
{
  __host__ __device__ bool operator()(int a) const { return a % 2 != 0; }
};
