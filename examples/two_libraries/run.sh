#!/usr/bin/env bash
# exposed-kernel-pointer and exposed-kernel: one library's launch ends up in the other.
. "$(dirname "$0")/../common.sh"

show() { show_two_libraries 4fill; }

before_and_after include
