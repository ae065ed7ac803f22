# A source holds the registry that decides whether a header configures its kernel.
WANT=honest
core() { g++ -shared -fPIC -Iinclude src/once.cpp -o $OUT/libcore.so; }
works() { core; two_libraries nvcc12 shared -O3 -Xlinker $OUT/libcore.so; }
cured() { core; two_sources nvcc13 -O3 -Xlinker $OUT/libcore.so; }
