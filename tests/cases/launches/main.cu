// With a GPU, this prints each value beside the right one.
#include <shapes/launches.cuh>

#include <cstdio>

#ifdef __CUDACC_RDC__
__global__ void parent(int* out) { shapes::dependent(out + 2, out); }
#endif

int main()
{
  int* out = nullptr;
  cudaMalloc(&out, 8 * sizeof(int));
  const int twenty = 20;
  cudaMemcpy(out + 7, &twenty, sizeof(int), cudaMemcpyHostToDevice);
  shapes::dependent(shapes::Counted{3}, out);
  shapes::through_field({shapes::Counted{5}}, out + 1, nullptr);
  shapes::guarded(out + 2);
  shapes::targeted(out + 3);
  shapes::named(out + 4);
  int right[] = {7, 5, 1, 2, 3, 41}, count = 5;
#ifdef __CUDACC_RDC__
  parent<<<1, 1>>>(out + 5);
  count = 6;
#endif
  int got[8] = {}, wrong = 0;
  cudaMemcpy(got, out, sizeof(got), cudaMemcpyDeviceToHost);
  for (int i = 0; i < count; ++i) {
    std::printf("%d (right: %d)\n", got[i], right[i]);
    wrong += got[i] != right[i];
  }
  return wrong;
}
