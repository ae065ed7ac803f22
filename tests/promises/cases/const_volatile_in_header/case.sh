# `volatile` takes away the internal linkage of a constant: `multiple definition`.
WANT=honest
cured() { g++ -std=c++17 -Iinclude a.cpp b.cpp main.cpp -o "$OUT/main" && "$OUT/main"; }
