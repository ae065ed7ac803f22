#!/usr/bin/env bash
# exposed-kernel, in a string that a Python file hands to load_inline. It needs no torch.
. "$(dirname "$0")/../common.sh"

show() {
  python3 -B -c 'import extension; print("#include <cstdint>", extension.SOURCE)' > source.cu
  cuda -shared source.cu -o built.so || exit 2
  rm source.cu
  ! nm -DC --defined-only built.so | grep 'twice<' && echo "no kernel is exported"
}

before_and_after extension.py
