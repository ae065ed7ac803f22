# The constructor that the compiler writes for the holder stays exported.
WANT=honest
cured() { two_libraries nvcc13 static; }
