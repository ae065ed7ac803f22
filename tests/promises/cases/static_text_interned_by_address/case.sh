# A registry knows a launcher by the address of its name.
WANT=harmless
works() { g++ -shared -fPIC "$promises/runtime.cpp" -o $OUT/libruntime.so
  g++ -std=c++17 -shared -fPIC -Iinclude core.cpp -o $OUT/libcore.so
  for n in a b; do nvcc12 -cudart none -shared $n.cu -Xlinker $OUT/libruntime.so,$OUT/libcore.so -o $OUT/lib$n.so; done
  g++ main.cpp $OUT/lib{a,b,core}.so -o $OUT/main; $OUT/main; }
