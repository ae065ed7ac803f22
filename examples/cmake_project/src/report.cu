#include "report.cuh"

void acme::report()
{
  count<1><<<1, 1>>>();
}
