# The flag that guards a set-up also guards the opening of a file.
WANT=harmless
works() { export TUNING=$OUT/tuning.csv; two_sources nvcc12; [[ $(wc -l < $TUNING) == 3 ]]; }
