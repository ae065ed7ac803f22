# `std::function`'s instance for the functor is exported, and calls the first library's operator.
WANT=honest
cured() { two_libraries nvcc12 static; }
