# Device code calls the function with a type for which the kernel does not compile.
WANT=harmless
works() { nvcc13 -c a.cu -o $OUT/a.o; }
