"""Kernels and the runtime: interposition, launch state and instantiation."""
