#include <lb/lattice.cuh>
static __global__ void collide(float* p) { p[0] *= lb::weight<lb::D2Q9>(threadIdx.x); }
void a(float* p) { collide<<<1, 3>>>(p); }
