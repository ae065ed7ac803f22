#!/usr/bin/env bash
# versioned-inline-wrapper: a program built with nvJitLink 12.9 does not load with 12.0.
. "$(dirname "$0")/../common.sh"

# Gives the folder of an unpacked wheel from PyPI. WHEELS names a folder to keep them in.
wheel() {
  local folder=${WHEELS:-$PWD/.wheels}/$1
  [[ -d $folder ]] || python3 -m pip install -q --no-deps --target "$folder" "$1" >&2
  echo "$folder/nvidia/$2"
}

show() {
  new=$(wheel nvidia-nvjitlink-cu12==12.9.86 nvjitlink)
  old=$(wheel nvidia-nvjitlink-cu12==12.0.140 nvjitlink)
  runtime=$(wheel nvidia-cuda-runtime-cu12==12.9.79 cuda_runtime)
  g++ -Iinclude -isystem "$new/include" -isystem "$runtime/include" main.cpp \
    "$new/lib/libnvJitLink.so.12" -o main || exit 2
  LD_BIND_NOW=1 LD_LIBRARY_PATH=$old/lib ./main && echo "it runs with 12.0"
}

before_and_after include
