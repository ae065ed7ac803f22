#include <pol/policy.h>
int block() { return pol::default_policy.block; }
