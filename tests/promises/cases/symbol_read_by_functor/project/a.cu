#include <img/gain.cuh>
void img::set_gain(float value) { cudaMemcpyToSymbol(gain, &value, sizeof value); }
extern "C" int a() { img::set_gain(2.f); return 0; }
