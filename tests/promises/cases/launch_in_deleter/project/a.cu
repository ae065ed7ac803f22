#include <obj/device_ptr.cuh>
static __global__ void destroy_mesh(void*) {}
extern "C" int a() { int x; obj::DevicePtr p(&x, obj::DeviceDelete{destroy_mesh}); return 0; }
