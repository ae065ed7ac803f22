#pragma once

namespace scale {

template <class T>
__global__ void multiply(T* item, T factor);

} // namespace scale
