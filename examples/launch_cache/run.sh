#!/usr/bin/env bash
# exposed-launch-cache: the second library's kernel is never configured.
. "$(dirname "$0")/../common.sh"

show() { show_two_libraries configure; }

before_and_after include
