#include <lib/l.cuh>
extern "C" int b() { lib::Plan p; p.kernel<<<1, 1>>>(nullptr); return 0; }
