#include <lib/lib.h>
extern "C" int b() { return lib::round_magic < 1; }
