#pragma once

namespace acme {

// Only the program has it, so no other copy can take its place.
template <int Size>
__global__ void count()
{}

void report();

} // namespace acme
