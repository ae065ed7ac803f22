#include <scale/scale.cuh>

namespace scale {

template <class T>
__global__ void multiply(T* item, T factor)
{
  *item *= factor;
}

template __global__ void multiply<int>(int*, int);

} // namespace scale
