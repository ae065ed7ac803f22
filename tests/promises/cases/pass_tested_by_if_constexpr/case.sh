# A constant that depends on the pass discards the launch from the device pass.
WANT=honest
cured() { nvcc13 -ptx a.cu -o $OUT/a.ptx; grep '\.entry.*clear' $OUT/a.ptx; }
