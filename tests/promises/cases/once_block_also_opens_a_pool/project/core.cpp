#include <lib/core.h>
namespace lib {
static int next_slot = -1;
void open_pool() { next_slot = 0; }
int take_slot() { return next_slot++; }
}
