#!/usr/bin/env bash
# internal-constant: one constant has a different address in each source.
. "$(dirname "$0")/../common.sh"

show() { g++ -std=c++17 -Iinclude main.cpp other.cpp -o main && ./main; }

before_and_after --extend-select internal-constant include
