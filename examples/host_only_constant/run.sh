#!/usr/bin/env bash
# host-only-constant: device code cannot index a plain constexpr array.
. "$(dirname "$0")/../common.sh"

show() { cuda -c use.cu && echo "use.cu compiles"; }

before_and_after include
