# With this flag, each binary has its own address for an inline function.
WANT=harmless
build() { g++ -std=c++17 -fPIC -Iinclude -fvisibility-inlines-hidden "$@"; }
works() { build -shared pool.cpp -o $OUT/libpool.so; build app.cpp $OUT/libpool.so -o $OUT/app; $OUT/app; }
