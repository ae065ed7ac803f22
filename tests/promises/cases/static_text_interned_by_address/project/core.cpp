#include <lib/core.h>
#include <set>
bool lib::is_known(const char* site) { static std::set<const char*> seen; return !seen.insert(site).second; }
