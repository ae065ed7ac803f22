#pragma once
namespace lib {
static __constant__ float gain;
template <auto& Symbol> struct Uniform { static void set(float v) { cudaMemcpyToSymbol(Symbol, &v, sizeof v); } };
inline void set_gain(float v) { Uniform<gain>::set(v); }
}
