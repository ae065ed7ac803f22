# An exported instance of unique_ptr runs the deleter.
WANT=honest
cured() { two_libraries nvcc13 static; }
