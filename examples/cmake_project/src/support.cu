#include "support.cuh"

void acme::prepare()
{
  warm_up<1><<<1, 1>>>();
}
