#ifdef SOLVER_DEBUG
#define DEBUG_ONLY(...) __VA_ARGS__
#else
#define DEBUG_ONLY(...)
#endif
__global__ void check_finite(float* p) { if (p[0] != p[0]) __trap(); }
__global__ void relax(float* p) { p[0] *= 0.5f; }
void solve(float* p)
{
  relax<<<1, 1>>>(p);
  DEBUG_ONLY(check_finite<<<1, 1>>>(p));
}
