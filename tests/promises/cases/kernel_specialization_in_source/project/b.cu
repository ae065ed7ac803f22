#include <cp/copy.cuh>
extern "C" int b() { cp::copy<char><<<1, 1>>>(nullptr); return 0; }
