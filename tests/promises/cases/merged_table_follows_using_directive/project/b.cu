#include <lib/core.h>
namespace lib { using namespace cubic; }
#include <lib/lib.cuh>
static __global__ void kb(int* p) { *p = lib::weights[*p]; }
void b() { kb<<<1, 1>>>(nullptr); }
