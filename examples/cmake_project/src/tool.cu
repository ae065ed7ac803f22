#include "report.cuh"

#include <acme/acme.cuh>

#include <cstdio>

#include <dlfcn.h>

int main(int, char** arguments)
{
  void* plugin = dlopen(arguments[1], RTLD_NOW);
  const int own = acme::run();
  const int added = plugin ? ((int (*)()) dlsym(plugin, "plugin_main"))() : -1;
  acme::report();
  std::printf("the library's launch: %d, the module's: %d\n", own, added);
  return own || added;
}
