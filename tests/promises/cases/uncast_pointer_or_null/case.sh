# The first arm of `?:` is a null pointer, and the second gives the type.
WANT=honest
cured() { g++ -std=c++17 -Iinclude -isystem $(toolkit_folder $NVCC13 cuda_runtime.h) -c a.cpp -o $OUT/a.o; }
