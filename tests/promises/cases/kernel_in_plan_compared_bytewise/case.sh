# Two libraries compare plans that hold a kernel, with memcmp.
WANT=harmless
works() { two_libraries nvcc12 shared; }
