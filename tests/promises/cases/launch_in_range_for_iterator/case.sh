# A range loop calls the operator that launches.
WANT=honest
cured() { two_libraries nvcc13 static; }
