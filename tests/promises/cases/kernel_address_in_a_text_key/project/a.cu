#include <lib/lib.cuh>
extern "C" int a() { lib::set_block(lib::tuning_key<int>(8), 256); lib::tile<int><<<1, 256>>>(nullptr); return 0; }
