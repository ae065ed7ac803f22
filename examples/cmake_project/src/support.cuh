#pragma once

namespace acme {

// Only the static library has it, but that is a part of the shared one.
template <int Size>
__global__ void warm_up()
{}

void prepare();

} // namespace acme
