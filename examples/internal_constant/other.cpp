#include <tables/primes.h>

const int* table_of_other_source()
{
  return tables::detail::primes;
}
