#!/usr/bin/env bash
# Builds and installs what cpu.py needs, and runs it with these arguments.
set -euo pipefail
# shellcheck source=cmake/setup.sh
source "$(dirname "$0")/../../cmake/setup.sh"

{
  need_build_packages ccache libgtest-dev libgmock-dev
  configure -DTENSORRT_BUILD_TESTS=ON
  build_targets cpu_worker
  python_env
  if [[ -z ${TENSORRT_PYTHON:-} ]]; then
    "$python" -m pip install --quiet --no-deps --requirement "$root/tests/bench/requirements.txt"
  fi
  # LiteRT's converter pins packages of its own.
  export TENSORRT_ONNX2TF=${TENSORRT_ONNX2TF:-$cache/onnx2tf/bin/onnx2tf}
  if [[ ! -x $TENSORRT_ONNX2TF ]]; then
    python3 -m venv "$cache/onnx2tf"
    "$cache/onnx2tf/bin/pip" install --quiet onnx2tf==1.29.24
  fi
} >&2
exec "$python" "$root/tests/bench/cpu.py" --worker "$build/bin/cpu_worker" \
  --model-dir "$cache/models" "$@"
