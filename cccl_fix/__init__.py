"""Finds and fixes linkage faults in C++/CUDA headers."""
