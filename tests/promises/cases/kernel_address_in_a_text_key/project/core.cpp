#include <lib/core.h>
#include <map>
namespace lib {
static std::map<std::string, int> sizes;
void set_block(const std::string& key, int size) { sizes[key] = size; }
int block_for(const std::string& key) { return sizes[key]; }
}
