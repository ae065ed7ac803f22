#include <mem/reset.cuh>
extern "C" int a() { mem::reset<int>(nullptr); return 0; }
