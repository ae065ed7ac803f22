# A constexpr reference has external linkage.
WANT=honest
cured() { g++ -std=c++17 -Iinclude a.cpp b.cpp -o $OUT/t; }
