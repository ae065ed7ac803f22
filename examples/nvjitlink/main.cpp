#include <linking/linker.h>

int main()
{
  return linking::can_link() ? 0 : 1;
}
