#include <lib/lib.cuh>
void a(int* p) { lib::reset(p, 1); }
