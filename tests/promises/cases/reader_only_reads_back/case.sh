# b.cu reads its copy of a constant back, which does not set it.
WANT=honest
cured() { echo 'extern "C" int __wrap_cudaMemcpyFromSymbol() { return 0; }' > $OUT/read.cpp
  same_copy nvcc13 $OUT/read.cpp -Xlinker --wrap=cudaMemcpyFromSymbol; }
