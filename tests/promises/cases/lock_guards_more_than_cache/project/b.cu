#include <scan/scan.cuh>
extern "C" int b() { return !scan::run<int>(nullptr); }
