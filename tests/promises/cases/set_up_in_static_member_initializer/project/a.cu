#include <gemm/gemm.cuh>
extern "C" int a() { return gemm::Gemm<float>::run(nullptr); }
