// Runs each shape in a process of its own, first in one copy and then in the other, and prints a
// digit for each: 1 if it worked. Arguments: the number of shapes, and each copy's library and table.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

using Entry = void (*)();

static Entry* table(const char* library, const char* name)
{
  void* found = dlsym(dlopen(library, RTLD_NOW | RTLD_GLOBAL), name);
  if (!found) std::abort();
  return static_cast<Entry*>(found);
}

int main(int, char** arguments)
{
  Entry* first = table(arguments[2], "first");
  Entry* second = table(arguments[3], "second");
  for (int shape = 0; shape < std::atoi(arguments[1]); ++shape) {
    if (fork() == 0) {
      close(STDERR_FILENO);
      first[shape]();
      second[shape]();
      _exit(0);
    }
    int status = 1;
    wait(&status);
    std::putchar(status == 0 ? '1' : '0');
  }
}
