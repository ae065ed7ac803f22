# The caller keeps the "configure once" flag, and passes its value to the launcher.
# Each library has to find its own kernel configured.
WANT=harmless
works() { two_libraries nvcc12 shared -O2; }
