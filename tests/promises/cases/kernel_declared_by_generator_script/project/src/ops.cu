__global__ void relu_forward(float* p) { p[0] = fmaxf(p[0], 0.f); }
void warm_up() { relu_forward<<<1, 1>>>(nullptr); }
