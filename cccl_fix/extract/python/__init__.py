"""The CUDA sources inside Python files."""
