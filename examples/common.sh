# Sourced by each run.sh, which defines `show`: it builds, and fails if it sees the fault.
# NVCC and CCCL_FIX name the two tools. The example's own files are never changed.
set -euo pipefail

NVCC=${NVCC:-nvcc}
CCCL_FIX=${CCCL_FIX:-cccl-fix}
example=$(cd "$(dirname "$0")" && pwd)
toolkit=$("$NVCC" -ccbin g++ --dryrun -c none.cu 2>&1 | sed -n 's/^#\$ TOP=//p')
cuda_include=$(dirname "$(find -L "$toolkit" -name cuda_runtime_api.h -print -quit)")
cuda_lib=$(dirname "$(find -L "$toolkit" -name libcudart_static.a -print -quit)")

# nvcc 13 hides kernels by itself. A header has to work with CUDA 12 too, so this acts like it.
like_cuda_12=()
if [[ $("$NVCC" --version) != *"release 12"* ]]; then
  like_cuda_12=(-static-global-template-stub=false -device-entity-has-hidden-visibility=false)
fi

cuda() {
  "$NVCC" -ccbin g++ -std=c++17 -arch=sm_80 -O0 -Iinclude -L"$cuda_lib" -Xcompiler -fPIC \
    "${like_cuda_12[@]}" "$@"
}

has_gpu() { nvidia-smi -L > /dev/null 2>&1; }

run_on_gpu() { if has_gpu; then "$@"; else echo "(no GPU, so nothing is launched)"; fi; }

# Builds first.cu and second.cu as shared libraries and main.cpp against both. Fails if the
# second library is bound to a symbol of the first whose name has $1 in it, or if main fails.
show_two_libraries() {
  cuda -shared first.cu -o libfirst.so && cuda -shared second.cu -o libsecond.so &&
    g++ main.cpp -L. -lfirst -lsecond -Wl,-rpath,"$PWD" -o main || exit 2
  local borrowed status=0
  borrowed=$({ LD_DEBUG=bindings LD_BIND_NOW=1 ./main 2>&1 || true; } |
    sed -n "s/.*binding file .*libsecond.so.* to .*libfirst.so.*symbol \`\(.*$1.*\)'.*/\1/p")
  if [[ -n $borrowed ]]; then
    echo "libsecond.so is bound to these copies in libfirst.so:"
    c++filt <<< "$borrowed" | sort -u | sed 's/^/  /'
    status=1
  fi
  run_on_gpu ./main || status=1
  return $status
}

# Runs `show` before and after `cccl-fix --apply`, to which it passes its arguments.
before_and_after() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cp -R "$example/." "$scratch"
  cd "$scratch"
  echo "== Before"
  if show; then echo "The fault did not show." && exit 1; fi
  echo "== cccl-fix --apply $*"
  "$CCCL_FIX" --apply "$@"
  echo "== After"
  show
  echo "The fault is gone."
}
