# A functor reads a variable that only another source writes.
WANT=honest
cured() { same_copy nvcc13; }
