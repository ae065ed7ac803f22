#include <cp/copy.cuh>
template <> __global__ void cp::copy<char>(char* p) { ((int*) p)[1] = ((int*) p)[0]; }
extern "C" int a() { cp::copy<char><<<1, 1>>>(nullptr); return 0; }
