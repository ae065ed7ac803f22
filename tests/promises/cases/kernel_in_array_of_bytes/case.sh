# An exported function copies a kernel out of raw storage, and launches it in the wrong runtime.
WANT=cured
cured() { two_libraries nvcc12 static; }
