#include <gemm/gemm.cuh>
extern "C" int b() { return gemm::Gemm<float>::run(nullptr); }
