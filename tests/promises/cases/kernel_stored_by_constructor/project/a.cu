#include <lib/l.cuh>
extern "C" int a() { lib::Plan p; p.kernel<<<1, 1>>>(nullptr); return 0; }
