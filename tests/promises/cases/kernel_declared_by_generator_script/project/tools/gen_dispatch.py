print("""
__global__ void relu_forward(float* p);
int main() { relu_forward<<<1, 1>>>(nullptr); }
""")
