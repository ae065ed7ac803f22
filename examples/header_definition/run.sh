#!/usr/bin/env bash
# definition-in-header: two sources that include one header do not link.
. "$(dirname "$0")/../common.sh"

show() { cuda -rdc=true main.cu other.cu -o main && run_on_gpu ./main; }

before_and_after include
