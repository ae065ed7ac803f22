# The exported constructor of `std::optional` calls the other library's copy of a hidden one.
WANT=honest
cured() { two_libraries nvcc12 static; }
