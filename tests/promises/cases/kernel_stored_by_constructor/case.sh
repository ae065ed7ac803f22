# An exported constructor stores a kernel, so the second library gets the first one's.
WANT=cured
works() { nvcc12 "${STRICT[@]}" -c a.cu -o $OUT/a.o; }
cured() { two_libraries nvcc13 static; }
