# Device code reaches a host table through a constant pointer.
WANT=honest
cured() { nvcc13 -c a.cu -o $OUT/a.o; }
