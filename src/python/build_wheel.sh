#!/usr/bin/env bash
# build_wheel.sh [PYTHON [FOLDER]]: builds a wheel for that interpreter into FOLDER, by default dist/.
# It holds its own C++ library, and installs on any x86-64 Linux with glibc 2.28 or later.
set -euo pipefail
# shellcheck source=cmake/setup.sh
source "$(dirname "$0")/../../cmake/setup.sh"
python=${1:-python3}
folder=${2:-$root/dist}

need_build_packages python3-dev python3-venv
newest_compilers_env
conda_env patchelf patchelf # Debian 12's is too old for auditwheel.
PATH=$cache/patchelf/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$python" -m venv "$work/venv"
"$work/venv/bin/pip" install --quiet --disable-pip-version-check auditwheel wheel

CC=$compilers/x86_64-conda-linux-gnu-gcc CXX=$compilers/x86_64-conda-linux-gnu-g++ \
  LDFLAGS='-static-libstdc++ -static-libgcc' \
  "$work/venv/bin/pip" wheel --disable-pip-version-check --no-deps --wheel-dir "$work" "$root"

# This compiler has the module search the compiler's own folder for libraries.
"$work/venv/bin/wheel" unpack --dest "$work/unpacked" "$work"/*.whl
patchelf --remove-rpath "$work"/unpacked/*/tensor_runtime/_native.*.so
"$work/venv/bin/wheel" pack --dest-dir "$work" "$work"/unpacked/*
"$work/venv/bin/auditwheel" repair --plat manylinux_2_28_x86_64 --only-plat --strip \
  --wheel-dir "$folder" "$work"/*.whl
