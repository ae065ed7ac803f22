#include <img/gain.cuh>
extern "C" int b() { img::transform<<<1, 1>>>(nullptr, img::Amplify{}); return 0; }
