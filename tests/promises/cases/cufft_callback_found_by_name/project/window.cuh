#pragma once
namespace dsp { struct Window { unsigned size; }; }
__device__ float window_load(void* in, unsigned long long i, void* info, void*)
{
  return i < static_cast<dsp::Window*>(info)->size ? static_cast<float*>(in)[i] : 0.f;
}
