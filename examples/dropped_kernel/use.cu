#include <reset/reset.cuh>

void use(int* item)
{
  resetting::reset(item);
}
