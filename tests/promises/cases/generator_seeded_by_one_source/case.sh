# Without RDC b.cu is a device program of its own: it must seed the state that it declares.
WANT=honest
cured() { two_sources nvcc13; nvcc13 -G -ptx b.cu -o $OUT/b.ptx; if grep -E '^\.global.*states' $OUT/b.ptx; then grep '\.entry.*seed' $OUT/b.ptx; fi; }
