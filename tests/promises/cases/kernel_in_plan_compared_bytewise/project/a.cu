#include <lib/l.cuh>
lib::Plan lib::captured() { return {(const void*) copy<int>, 1}; }
extern "C" int a() { return 0; }
