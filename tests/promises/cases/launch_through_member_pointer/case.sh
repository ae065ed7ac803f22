# An exported method hands `this` to the other library's launcher through `->*`.
WANT=cured
cured() { two_libraries nvcc12 static; }
