#include <scan/staging.h>
#include <atomic>
#include <unistd.h>
static std::atomic<int> users;
bool scan::stage(const void*, int) { bool alone = ++users == 1; usleep(200000); --users; return alone; }
