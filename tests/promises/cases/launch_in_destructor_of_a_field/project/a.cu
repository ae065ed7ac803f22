#include <batch/batch.cuh>
static __global__ void flush_a() {}
extern "C" int a() { batch::Batch work{4, {(const void*) flush_a}}; return work.size != 4; }
