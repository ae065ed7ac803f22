#pragma once
namespace sweep {
// for (int step : Steps{kernel, n}) runs the kernel after each step.
struct Steps {
  const void* kernel;
  int count;
  struct Iterator {
    const void* kernel;
    int step;
    int operator*() const { return step; }
    bool operator!=(const Iterator& o) const { return step != o.step; }
    void operator++() { cudaLaunchKernel(kernel, dim3(1), dim3(1), nullptr, 0, nullptr); ++step; }
  };
  Iterator begin() const { return {kernel, 0}; }
  Iterator end() const { return {kernel, count}; }
};
inline int advance(const void* kernel, int n)
{
  int last = 0;
  for (int step : Steps{kernel, n}) last = step;
  return last;
}
}
