#pragma once
namespace lb {
inline constexpr float d2q9_weights[] = {4.f / 9, 1.f / 9, 1.f / 36};
struct D2Q9 { static constexpr const float* weights = d2q9_weights; };
template <class Lattice> __device__ float weight(int i) { return Lattice::weights[i]; }
}
