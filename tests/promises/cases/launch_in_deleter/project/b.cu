#include <obj/device_ptr.cuh>
static __global__ void destroy_tree(void*) {}
extern "C" int b() { int x; obj::DevicePtr p(&x, obj::DeviceDelete{destroy_tree}); return 0; }
