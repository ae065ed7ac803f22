# A shared function pointer runs the set-up once, so the second source's kernel is not configured.
WANT=honest
cured() { two_sources nvcc13 -O3; }
