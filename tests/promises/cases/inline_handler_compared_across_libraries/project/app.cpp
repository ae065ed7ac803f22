#include <pool/pool.h>
int main() { return pool::owns(pool::no_delete); }
