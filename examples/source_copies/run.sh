#!/usr/bin/env bash
# per-source-device-symbol: the second source sets the first one's variable, and reads its own.
. "$(dirname "$0")/../common.sh"

show() {
  cuda first.cu second.cu main.cpp -o main || exit 2
  local setters
  setters=$(nm -C main | grep -c 'gain::set(')
  echo "Two copies of the variable, and $setters of its setter."
  run_on_gpu ./main && ((setters == 2))
}

before_and_after --unsafe-fixes .
