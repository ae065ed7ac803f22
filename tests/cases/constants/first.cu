#include <shapes/constants.cuh>

__global__ static void addresses(const void** out, int* sum)
{
  using namespace shapes;
  const void* all[] = {&once_by_macro, once_in_table, &once_generated, &once_plain, once_static,
                       &once_deduced, &once_in_constant_memory, once_aligned, &twice_mutable,
                       &twice_pointer_to_const};
  *out = all[*sum];
  *sum = mix(*sum);
}

int first(const void** out, int* sum)
{
  if (out) addresses<<<1, 1>>>(out, sum);
  return shapes::mix(1);
}
