#include <tally/tally.cuh>

static __global__ void add_two() { tally::add(2); }

void add_in_other_source() { add_two<<<1, 1>>>(); }
