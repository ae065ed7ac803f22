#include <attn/attn.cuh>
extern "C" int a() { attn::run<float>(nullptr); return 0; }
