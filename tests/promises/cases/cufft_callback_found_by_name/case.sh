# A library finds the device function by its name, so it has to be emitted.
WANT=harmless
works() { nvcc13 -rdc=true -ptx callback.cu -o $OUT/c.ptx; grep -E '\.func.*window_load' $OUT/c.ptx; }
