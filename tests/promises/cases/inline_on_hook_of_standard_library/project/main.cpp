#include <lib/lib.h>
#include <string>
int main() { std::string s; s.reserve(s.max_size() + 1); return 1; }
