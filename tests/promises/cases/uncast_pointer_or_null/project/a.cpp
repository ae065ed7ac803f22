#include <lib/l.hpp>
void a(void (*k)(int*)) { lib::prefer(k, false); }
