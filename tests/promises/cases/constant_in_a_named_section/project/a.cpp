#include <lib/t.cuh>
__attribute__((used, section(".lib_meta"))) static const char module[] = "solver";
const char* a() { return lib::abi_text(); }
