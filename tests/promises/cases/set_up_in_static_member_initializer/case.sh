# A static member's initializer configures the copy of one source only.
WANT=honest
works() { two_libraries nvcc12 shared -O3; }
cured() { two_sources nvcc13 -O3; }
