// Compiled alone to a fatbin, which cuFFT links at run time.
#include "window.cuh"
