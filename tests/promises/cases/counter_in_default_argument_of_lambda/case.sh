# A field's initializer draws from a counter, in the launcher's own code.
WANT=harmless
works() { two_libraries nvcc12 shared; }
