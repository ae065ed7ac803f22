#include <pol/policy.h>
int block();
int main() { return block() != pol::default_policy.block; }
