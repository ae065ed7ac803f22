#pragma once
#include <mutex>
#include <scan/staging.h>
namespace scan {
template <class T> __global__ void scan_kernel(T* p) { p[0] += 1; }
template <class T> bool run(T* p)
{
  static std::mutex mutex;
  static int blocks = 0;
  std::lock_guard<std::mutex> lock(mutex);
  if (blocks == 0) cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, scan_kernel<T>, 128, 0);
  bool ok = stage(p, sizeof(T));
  scan_kernel<T><<<blocks, 128>>>(p);
  return ok;
}
}
