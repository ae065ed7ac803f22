# A script writes a source that declares the kernel.
WANT=harmless
works() { python3 tools/gen_dispatch.py > $OUT/dispatch.cu; nvcc13 -cudart none src/ops.cu $OUT/dispatch.cu $promises/runtime.cpp -o $OUT/t; $OUT/t; }
