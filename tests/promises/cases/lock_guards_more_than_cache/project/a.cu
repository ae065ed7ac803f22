#include <scan/scan.cuh>
extern "C" int a() { return !scan::run<int>(nullptr); }
