#include <cufftXt.h>
#include "window.cuh"
extern const char callback_fatbin[];
extern const size_t callback_size;
int main()
{
  cufftHandle plan;
  cufftCreate(&plan);
  dsp::Window window{16};
  void* info = &window;
  return cufftXtSetJITCallback(plan, "window_load", callback_fatbin, callback_size, CUFFT_CB_LD_REAL, &info);
}
