# The implicit destructor of an exported class runs the field's destructor.
WANT=honest
cured() { two_libraries nvcc13 static; }
