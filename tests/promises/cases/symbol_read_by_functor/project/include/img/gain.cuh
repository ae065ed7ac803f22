#pragma once
namespace img {
static __constant__ float gain;
struct Amplify { __device__ float operator()(float x) const { return x * gain; } };
template <class F> static __global__ void transform(float* p, F f) { p[0] = f(p[0]); }
void set_gain(float value);
}
