# Each source picks the table's values with a using-directive.
WANT=harmless
works() { nvcc13 -dc a.cu b.cu -odir $OUT; nvcc13 -dlink -cubin $OUT/{a,b}.o -o $OUT/d.cubin
  [[ $(readelf -rW $OUT/d.cubin | awk '/weights/ {print $5}' | sort -u | wc -l) == 2 ]]; }
