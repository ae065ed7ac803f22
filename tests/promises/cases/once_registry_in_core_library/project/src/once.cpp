#include <attn/once.h>
#include <set>
#include <string>
namespace { std::set<std::string> seen; }
bool attn::first_time(const char* key) { return seen.insert(key).second; }
