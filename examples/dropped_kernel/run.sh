#!/usr/bin/env bash
# dropped-kernel-instantiation: a kernel that is launched has no device code.
. "$(dirname "$0")/../common.sh"

show() {
  cuda -ptx use.cu || exit 2
  echo "kernels in the device code: $(grep -c '\.entry' use.ptx)"
  grep -q '\.entry.*clear' use.ptx
}

before_and_after include
