# The host pass alone calls a member of the default policy, so its kernel gets no device code.
WANT=honest
works() { nvcc12 "${STRICT[@]}"  -c a.cu -o $OUT/a.o; }
cured() { nvcc13 -ptx a.cu -o $OUT/a.ptx; grep '\.entry.*tile' $OUT/a.ptx; }
