#include <lib/lib.cuh>
extern "C" int a() { lib::set_gain(2); return 0; }
