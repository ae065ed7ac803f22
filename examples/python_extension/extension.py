"""torch builds this string into a shared library, so its kernel is exported like any other."""

SOURCE = r"""
template <class T>
__global__ void twice(T* items)
{
  items[threadIdx.x] *= 2;
}

void run(int64_t address, int64_t count)
{
  twice<<<1, count>>>(reinterpret_cast<float*>(address));
}
"""


def build():
    from torch.utils.cpp_extension import load_inline

    declaration = "void run(int64_t address, int64_t count);"
    return load_inline("twice", declaration, cuda_sources=[SOURCE], functions=["run"])
