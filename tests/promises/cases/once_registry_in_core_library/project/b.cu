#include <attn/attn.cuh>
extern "C" int b() { attn::run<float>(nullptr); return 0; }
