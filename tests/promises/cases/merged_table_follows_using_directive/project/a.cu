#include <lib/core.h>
namespace lib { using namespace linear; }
#include <lib/lib.cuh>
static __global__ void ka(int* p) { *p = lib::weights[*p]; }
void a() { ka<<<1, 1>>>(nullptr); }
