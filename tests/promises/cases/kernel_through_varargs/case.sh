# A helper takes its kernels through `...`.
WANT=honest
cured() { two_libraries nvcc13 static; }
