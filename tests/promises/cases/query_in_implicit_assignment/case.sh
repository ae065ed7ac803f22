# An implicit assignment stays exported, and calls the other library's copy of a field's.
WANT=honest
cured() { two_libraries nvcc12 static; }
