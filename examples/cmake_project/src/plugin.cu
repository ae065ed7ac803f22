#include "launch.cuh"

static __global__ void extra() {}

extern "C" __attribute__((visibility("default"))) int plugin_main()
{
  return acme::launch(extra);
}
