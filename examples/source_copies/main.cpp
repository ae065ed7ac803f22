bool first();
bool second();

int main()
{
  const bool first_worked = first();
  return second() && first_worked ? 0 : 1;
}
