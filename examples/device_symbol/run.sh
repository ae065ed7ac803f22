#!/usr/bin/env bash
# exposed-device-symbol: the second library's variable is looked up in the first one's runtime.
. "$(dirname "$0")/../common.sh"

show() { show_two_libraries upload; }

before_and_after include
