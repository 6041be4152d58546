# shellcheck shell=bash disable=SC2154
# The wheel for other machines: it passes auditwheel, and installs and runs with no compiler.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

SKBUILD_BUILD_DIR=$build/wheel CMAKE_ARGS=-DTENSORRT_WERROR=ON \
  "$root/src/python/build_wheel.sh" python3 "$work"
wheel=$(echo "$work"/tensor_runtime-*-manylinux_2_28_x86_64.whl)
echo "$(basename "$wheel") has $(stat -c %s "$wheel") bytes"

cd "$work" || exit
python3 -m venv venv
PATH=/nonexistent venv/bin/pip install --quiet --disable-pip-version-check --only-binary :all: "$wheel"
PATH=/nonexistent venv/bin/python -c 'import tensor_runtime'
venv/bin/python -I "$root/tests/python/installed.py" "$root/examples/digits/digits.onnx"

if readelf --dynamic venv/lib/*/site-packages/tensor_runtime/_native.*.so |
  grep -E 'NEEDED|PATH' | grep -vE '\[(lib(c|m|dl|pthread|rt)\.so|ld-linux)'; then
  echo "The wheel needs more than the C library." >&2
  exit 1
fi
