# shellcheck shell=bash
# Functions that the project's scripts source to install what they need and to build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tensorrt

as_root() {
  if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs those of the named Debian or Ubuntu packages that are missing, and says which.
need_packages() {
  local package missing=() available=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get; it needs the equivalents of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  as_root apt-get update -qq
  for package in "${missing[@]}"; do
    if apt-cache show "$package" >/dev/null 2>&1; then
      available+=("$package")
    else
      echo "This system has no package $package; going on without it." >&2
    fi
  done
  [[ ${#available[@]} -gt 0 ]] || return 0
  echo "Installing: ${available[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${available[@]}" >/dev/null
}

# What the library, the command and the examples need, with any further packages that are named.
need_build_packages() {
  local driver=()
  compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || driver=(pocl-opencl-icd)
  need_packages build-essential cmake ninja-build git ca-certificates libdlpack-dev libfmt-dev \
    libhwy-dev libprotozero-dev opencl-c-headers ocl-icd-opencl-dev libcli11-dev \
    nlohmann-json3-dev libstb-dev libxxhash-dev "${driver[@]}" "$@"
}

# Configures build/ with the given CMake options. An existing one keeps its generator.
configure() {
  local options=("$@")
  [[ -f $build/CMakeCache.txt ]] || options+=(-G Ninja)
  if command -v ccache >/dev/null; then
    export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
    export CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}"
}

# Makes $build a folder whose programs check addresses, undefined behaviour and leaks, and can guide
# a fuzzer.
configure_sanitized() {
  need_packages clang-14 libclang-rt-14-dev llvm-14
  build=$root/build/sanitize
  local flags='-O1 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link'
  configure -DTENSORRT_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang-14 \
    -DCMAKE_CXX_COMPILER=clang++-14 -DCMAKE_{C,CXX}_FLAGS_DEBUG="$flags -fno-sanitize-recover=all" \
    -DCMAKE_EXE_LINKER_FLAGS='-fsanitize-link-c++-runtime -lstdc++'  # C programs link the library too.
  export ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$root/tests/suites/leaks.supp:print_suppressions=0
}

# configure_cross NAME TOOLCHAIN OPTION...: makes $build the folder build/NAME, with the tests, for
# the target of cmake/TOOLCHAIN.cmake.
configure_cross() {
  need_packages googletest
  build=$root/build/$1
  configure -DCMAKE_TOOLCHAIN_FILE="$root/cmake/$2.cmake" -DTENSORRT_BUILD_TESTS=ON \
    -DTENSORRT_WERROR=ON -DFETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest "${@:3}"
}

# conda_env NAME PACKAGE...: installs packages of conda-forge into $cache/NAME, unless it has them.
conda_env() {
  local folder=$cache/$1 installer
  shift
  [[ $(cat "$folder/wanted" 2>/dev/null) != "$*" ]] || return 0
  installer=$(type -P micromamba mamba conda | head -n 1 || true)
  if [[ -z $installer ]]; then
    echo "This needs micromamba or conda, to install: $*" >&2
    return 1
  fi
  echo "Installing into $folder: $*"
  rm -rf "$folder"
  "$installer" create --quiet --yes --prefix "$folder" --channel conda-forge "$@"
  echo "$*" >"$folder/wanted"
}

# Sets $compilers to a folder with the newest CMake, Clang and GCC. These build for glibc 2.28, so
# their programs also run on older systems than this one.
newest_compilers_env() {
  conda_env newest clangxx gxx_linux-64 sysroot_linux-64=2.28 cmake
  # shellcheck disable=SC2034
  compilers=$cache/newest/bin
}

build_targets() {
  cmake --build "$build" --parallel "$(nproc)" --target "$@"
}

# Sets $python to an interpreter with the packages of tests/requirements.txt: $TENSORRT_PYTHON, or
# a virtual environment in the cache folder.
python_env() {
  python=${TENSORRT_PYTHON:-$cache/venv/bin/python}
  [[ -z ${TENSORRT_PYTHON:-} ]] || return 0
  local wanted=$root/tests/requirements.txt installed=$cache/venv/requirements.txt
  if cmp -s "$wanted" "$installed" && "$python" -c ''; then return; fi
  need_packages python3-venv
  echo "Installing the Python packages of $wanted into $cache/venv"
  python3 -m venv "$cache/venv"
  "$python" -m pip install --quiet --no-compile --requirement "$wanted"
  cp "$wanted" "$installed"
}

# Makes WebGPU work without a GPU: lavapipe, and wgpu-native in $TENSORRT_WEBGPU_LIBRARY.
webgpu_env() {
  local folder=$cache/wgpu-0.33
  need_packages mesa-vulkan-drivers
  export TENSORRT_WEBGPU_LIBRARY=${TENSORRT_WEBGPU_LIBRARY:-$folder/wgpu/resources/libwgpu_native-release.so}
  export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$cache}  # Mesa complains without one.
  [[ ! -f $TENSORRT_WEBGPU_LIBRARY ]] || return 0
  need_packages python3-pip
  python3 -m pip install --quiet --no-deps --target "$folder" 'wgpu==0.33.*'
}

# Sets $tvm_python to an interpreter with pytest and a TVM that still has Relay:
# $TENSORRT_TVM_PYTHON, or an environment in the cache folder with tests/tvm/requirements.txt.
relay_tvm_env() {
  local folder=$cache/tvm-relay wanted=$root/tests/tvm/requirements.txt
  tvm_python=${TENSORRT_TVM_PYTHON:-$folder/bin/python}
  [[ -z ${TENSORRT_TVM_PYTHON:-} ]] || return 0
  if cmp -s "$wanted" "$folder/requirements.txt" && "$tvm_python" -c ''; then return; fi
  if [[ -x $tvm_python ]]; then
    :
  elif python3.10 -c '' 2>/dev/null; then  # pyenv has a stub for versions that are not active.
    python3.10 -m venv "$folder"
  elif command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge python=3.10 pip
  else
    echo "This TVM needs Python 3.10: install that or micromamba, or set TENSORRT_TVM_PYTHON." >&2
    return 1
  fi
  echo "Installing the Python packages of $wanted into $folder"
  "$tvm_python" -m pip install --quiet --requirement "$wanted"
  cp "$wanted" "$folder/requirements.txt"
}
