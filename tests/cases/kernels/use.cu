#include <shapes/kernels.cuh>

namespace { struct Private { int value; }; }

__global__ void hide_in_source(int* p) { *p = 1; } // expect: exposed-kernel

int use(int* p)
{
  using namespace shapes;
  hide_in_source<<<1, 1>>>(p);
  hide_simple<<<1, 1>>>(reinterpret_cast<Private*>(p));
  hide_bounded<<<1, 1>>>(p);
  hide_by_macro<<<1, 1>>>(p);
  hide_by_void_macro<<<1, 1>>>(p);
  hide_with_arms<<<1, 1>>>(p);
  hide_fill_zero<<<1, 1>>>(p);
  hide_fill_one<<<1, 1>>>(p);
  hide_fill_one<<<1, 1>>>(reinterpret_cast<Private*>(p));
  hide_specialized<<<1, 1>>>(p);
  hide_befriended<<<1, 1>>>(Box<int>{});
  hide_per_pass<<<1, 1>>>(p);
  hide_early_return<int>();
  hide_call_once<int>();
  hide_with_callable<int>();
  keep_initializing(p);
  return hide_initialized<int>() + hide_through_accessor<int>() + Tuner<int>::hide_prepare()
       + Tuner<Private>::hide_prepare() + keep_device_count();
}
