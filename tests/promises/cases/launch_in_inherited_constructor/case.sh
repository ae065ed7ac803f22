# An inheriting constructor stays exported, and calls the other library's copy of the base's.
WANT=honest
cured() { two_libraries nvcc12 static; }
