# The header replaces a function that only libstdc++ calls.
WANT=harmless
works() { g++ -std=c++17 -Iinclude main.cpp -o $OUT/m; $OUT/m; clang++-16 -std=c++17 -Werror -Iinclude main.cpp -o $OUT/m; $OUT/m; }
