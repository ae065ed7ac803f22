# A static constant takes its value from the first object that asks.
WANT=harmless
works() { two_libraries nvcc12 shared; }
