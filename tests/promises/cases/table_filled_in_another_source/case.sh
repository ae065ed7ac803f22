# A kernel fills a.cu's copy of a table. Without RDC, b.cu is a device program of its own, so it has
# to hold the kernel that fills the copy which it declares.
WANT=honest
cured() { nvcc13 -G -ptx b.cu -o $OUT/b.ptx
  if grep -E '^\.global.*twiddles' $OUT/b.ptx; then grep '\.entry.*prepare' $OUT/b.ptx; fi; }
