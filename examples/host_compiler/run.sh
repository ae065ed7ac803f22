#!/usr/bin/env bash
# uncast-kernel-pointer: a header builds with nvcc, and not with g++.
. "$(dirname "$0")/../common.sh"

show() {
  g++ -fsyntax-only -isystem "$cuda_include" -x c++ - <<< '#include "include/query/query.h"' &&
    echo "g++ compiles the header"
}

before_and_after include
