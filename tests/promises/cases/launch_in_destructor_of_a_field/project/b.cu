#include <batch/batch.cuh>
static __global__ void flush_b() {}
extern "C" int b() { batch::Batch work{4, {(const void*) flush_b}}; return work.size != 4; }
