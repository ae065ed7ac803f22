#include <cute/tensor.hpp>
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_universal.h>

using Layout = cutlass::layout::RowMajor;

bool use()
{
  cutlass::gemm::device::Gemm<float, Layout, float, Layout, float, Layout> plain;
  cutlass::gemm::device::GemmUniversal<float, Layout, float, Layout, float, Layout> universal;
  return plain.run() == cutlass::Status::kSuccess && universal.maximum_active_blocks() > 0;
}

static __global__ void slice(const void** out) { *out = &cute::_; }

void use_constant(const void** out) { slice<<<1, 1>>>(out); }
