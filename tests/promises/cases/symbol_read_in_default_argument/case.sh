# A kernel reads its source's unset copy of a device variable through a default argument.
WANT=honest
cured() { same_copy nvcc13; }
