#!/usr/bin/env bash
# -p and --compile: a CMake project, judged by its own build.
. "$(dirname "$0")/../common.sh"

show() {
  mkdir -p build/.cmake/api/v1/query && touch build/.cmake/api/v1/query/codemodel-v2
  LIBRARY_PATH=$cuda_lib cmake -B build -DCMAKE_CUDA_COMPILER="$(command -v "$NVCC")" \
    -DCMAKE_CUDA_HOST_COMPILER=g++ -DCMAKE_CUDA_ARCHITECTURES=80 > /dev/null &&
    LIBRARY_PATH=$cuda_lib cmake --build build --parallel 2 > /dev/null || exit 2
  local status=0
  if nm -DC --defined-only build/libplugin.so | grep acme::launch; then status=1; fi
  run_on_gpu build/tool build/libplugin.so || status=1
  return $status
}

before_and_after -p build --compile
