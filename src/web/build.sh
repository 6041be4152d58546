#!/usr/bin/env bash
# Installs what is missing, and builds the npm package into build/web/package.
set -euo pipefail
# shellcheck source=cmake/setup.sh
source "$(dirname "$0")/../../cmake/setup.sh"

# Debian 12's 3.1.6 is older than the C++20 library that the source uses, and conda-forge pairs
# 4.0.9 with an older Binaryen than it expects.
version=3.1.58

has_emscripten() {
  command -v emcc >/dev/null && { echo "$version" && emcc -dumpversion; } | sort -V -C
}

need_build_packages ccache
command -v tsc >/dev/null || need_packages node-typescript
if ! has_emscripten; then
  [[ -x $cache/emscripten/bin/emcc ]] || conda_env emscripten "emscripten=$version"
  PATH=$cache/emscripten/bin:$PATH
fi

build=$build/web
configure --toolchain "$(em-config EMSCRIPTEN_ROOT)/cmake/Modules/Platform/Emscripten.cmake" "$@"
build_targets tensorrt_web
