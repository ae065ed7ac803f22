# A static kernel that a macro drops is unused, and nvcc warns.
WANT=harmless
works() { for c in nvcc12 nvcc13; do $c "${STRICT[@]}" -c src/solve.cu -o $OUT/s.o; done; }
