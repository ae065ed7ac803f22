# With nvcc 13, a kernel's specialization is local to the source that has its body.
WANT=honest
FLAGS="--select kernel-without-body"
works() { two_sources nvcc12; }
cured() { two_sources nvcc13; }
