# shellcheck shell=bash disable=SC2154
# Compiles and links the library, the command and the examples for macOS on arm64. Nothing runs.

zig=$cache/zig-0.17
if [[ ! -d $zig ]]; then
  need_packages python3-pip
  python3 -m pip install --quiet --no-compile --target "$zig" 'ziglang==0.17.*'
fi

# CMake wants one program for each tool.
export ZIG_TOOLS=$zig/macos ZIG_GLOBAL_CACHE_DIR=$zig/cache
mkdir -p "$ZIG_TOOLS"
for tool in {cc,c++}' -target aarch64-macos.13.3' ar ranlib; do
  program=$ZIG_TOOLS/${tool%% *}
  [[ -x $program ]] && continue
  printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$zig/ziglang/zig" "$tool" >"$program"
  chmod +x "$program"
done

build=$build/macos
cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING -DTENSORRT_WERROR=ON -DTENSORRT_INSTALL=OFF \
  -DCMAKE_TOOLCHAIN_FILE="$root/tests/suites/macos.cmake" -DTENSORRT_DEPENDENCIES=headers \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_{C,CXX}_FLAGS_DEBUG='-O0 -g0 -fno-sanitize=all'
build_targets all -- -k 0
for product in lib/libtensorrt.dylib bin/tensorrt; do
  [[ $(od -An -tx1 -N8 "$build/$product") == ' cf fa ed fe 0c 00 00 01' ]] # Mach-O for arm64
done
