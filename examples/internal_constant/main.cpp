#include <tables/primes.h>

#include <cstdio>

const int* table_of_other_source();

int main()
{
  const bool is_shared = table_of_other_source() == tables::detail::primes;
  std::puts(is_shared ? "one table" : "one table per source");
  return is_shared ? 0 : 1;
}
