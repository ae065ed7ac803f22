#include <lib/l.cuh>
extern "C" int b() { lib::Solver s; s.plan.kernel<<<1, 1>>>(nullptr); return 0; }
