#!/usr/bin/env bash
# kernel-without-body: a launch that linked with nvcc 12 has an undefined reference with nvcc 13.
. "$(dirname "$0")/../common.sh"

like_cuda_12=()

show() {
  cuda -c main.cu kernels.cu 2> /dev/null || exit 2
  cuda main.o kernels.o -o main 2>&1 | grep -m1 -o "undefined reference.*" || true
  # nvcc 12 links this, so there the fault shows only in the object.
  if nm -C --undefined-only main.o | grep multiply; then return 1; fi
  run_on_gpu ./main
}

before_and_after --unsafe-fixes .
