# A setter gets its device variable as a template argument.
WANT=honest
cured() { same_copy nvcc13; }
