#include <lib/lib.cuh>
extern "C" int b() { char text[64]; std::snprintf(text, sizeof text, "%p/%d", (void*) lib::tile<int>, 8); return lib::block_for(text) != 256; }
