#include <future>
#include <cstdio>
extern "C" int a(), b();
int main() { auto f = std::async(std::launch::async, a); int r = b() | f.get(); if (r) puts("two threads were in stage() at once"); return r; }
