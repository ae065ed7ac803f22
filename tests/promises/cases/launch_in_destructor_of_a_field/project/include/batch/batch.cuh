#pragma once
namespace batch {
struct Epilogue {
  const void* kernel;
  ~Epilogue() { cudaLaunchKernel(kernel, dim3(1), dim3(1), nullptr, 0, nullptr); }
};
struct Batch {
  int size;
  Epilogue flush;
};
}
