#include <lib/lib.h>
extern "C" int a() { return lib::round_magic < 1; }
