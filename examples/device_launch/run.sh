#!/usr/bin/env bash
# host-device-launch: with -dc, a launch refuses a user-provided copy constructor.
. "$(dirname "$0")/../common.sh"

show() {
  cuda -rdc=true main.cu -lcudadevrt -o main || return 1
  if has_gpu; then ./main; else echo "main.cu compiles"; fi
}

before_and_after --unsafe-fixes include
