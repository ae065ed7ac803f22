#include <pool/pool.h>
bool pool::owns(Deleter deleter) { return deleter != no_delete; }
