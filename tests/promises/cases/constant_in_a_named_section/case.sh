# GCC refuses an inline variable in a section that also has a plain one.
WANT=harmless
FLAGS="--select internal-constant"
works() { g++ -std=c++17 -Iinclude -c a.cpp -o $OUT/a.o; }
