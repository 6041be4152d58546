# shellcheck shell=bash disable=SC2154
# The newest CMake, Clang and GCC, and the pinned releases of the dependencies. An app outside the
# checkout takes the library in: by FetchContent with Clang, and as a subdirectory with GCC.

newest_compilers_env
pinned() { sed -nE "s|^tensorrt_pin\($1 .*/v?([0-9.]+)\.(tar\.gz\|zip)$|\1|p" "$root/cmake/pins.cmake"; }
conda_env pinned --no-deps "cli11=$(pinned CLI11)" "dlpack=$(pinned dlpack)" "fmt=$(pinned fmt)" \
  "libhwy=$(pinned hwy)" "nlohmann_json=$(pinned nlohmann_json)" \
  "opencl-headers=$(pinned OpenCLHeaders)" "xxhash=$(pinned xxHash)"
work=$build/compilers
mkdir -p "$work"

# archive NAME HEADERS FOLDER: stands in for a release, which has these headers in this folder.
downloads=(-DTENSORRT_DEPENDENCIES=download)
archive() {
  tar -C "$(dirname "$2")" --transform "s|^|$1-release/$3/|" -czf "$work/$1.tar.gz" "$(basename "$2")"
  downloads+=("-DTENSORRT_$1_URL=$work/$1.tar.gz"
    "-DTENSORRT_$1_SHA256=$(sha256sum "$work/$1.tar.gz" | cut -d ' ' -f 1)")
}
headers=$cache/pinned/include
archive CLI11 "$headers/CLI" include
archive dlpack "$headers/dlpack" include
archive fmt "$headers/fmt" include
archive hwy "$headers/hwy" .
archive nlohmann_json "$headers/nlohmann" include
archive OpenCLHeaders "$headers/CL" .
archive protozero /usr/include/protozero include
archive stb /usr/include/stb/stb_image.h .
archive xxHash "$headers/xxhash.h" .

# configure_app NAME C_COMPILER CXX_COMPILER OPTION...
configure_app() {
  folder=$work/$1
  "$compilers/cmake" -S "$root/tests/package" -B "$folder" -G Ninja --log-level=WARNING \
    -DCMAKE_C_COMPILER="$compilers/$2" -DCMAKE_CXX_COMPILER="$compilers/$3" \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 \
    -DCMAKE_BUILD_RPATH="$compilers/../lib" -DTENSORRT_WERROR=ON -DTENSORRT_BUILD_CLI=ON "${@:4}"
}

check_app() {
  local model=$root/examples/digits/digits.onnx
  configure_app "$@"
  "$compilers/cmake" --build "$folder" --parallel "$(nproc)" -- -k 0
  for app in app_shared app_static; do
    [[ $("$folder/$app" "$model") == "class 1, error caught" ]]
  done
  "$(find "$folder" -path '*/bin/tensorrt')" bench "$model" --device cpu --runs 1
}

echo "-- An archive with another hash than the pinned one is refused"
rm -rf "$work/refused"
if configure_app refused clang clang++ -DTENSORRT_SOURCE="$root" -DTENSORRT_DEPENDENCIES=download \
  -DTENSORRT_dlpack_URL="$work/dlpack.tar.gz" --log-level=STATUS >"$work/refused.log" 2>&1; then
  exit 1
fi
grep -m 1 'does not match' "$work/refused.log"

echo "-- $("$compilers/clang++" --version | head -n 1), with FetchContent and downloads"
check_app clang clang clang++ -DFETCHCONTENT_SOURCE_DIR_TENSORRT="$root" "${downloads[@]}" \
  -DTENSORRT_BUILD_EXAMPLES=ON -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON

gcc=x86_64-conda-linux-gnu
echo "-- $("$compilers/$gcc-g++" --version | head -n 1), with add_subdirectory and packages"
check_app gcc $gcc-gcc $gcc-g++ -DTENSORRT_SOURCE="$root" -DCMAKE_PREFIX_PATH="$cache/pinned"
