#!/usr/bin/env bash
# duplicated-device-constant: each source gets its own copy of a table.
. "$(dirname "$0")/../common.sh"

show() {
  cuda -dc first.cu second.cu && cuda -dlink -cubin first.o second.o -o linked.cubin || exit 2
  copies=$(readelf -Ws linked.cubin | grep -c 'OBJECT.*primes')
  echo "copies of the table in device memory: $copies"
  [[ $copies == 1 ]]
}

before_and_after include
