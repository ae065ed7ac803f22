# A flag sends the first call to a function that configures and launches.
# Each library has to find its own kernel configured.
WANT=harmless
works() { two_libraries nvcc12 shared -O2; }
