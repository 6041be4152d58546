# shellcheck shell=bash disable=SC2154
# The libraries, the command and the examples for Windows, built with MinGW-w64, and the gtest suites
# under Wine. Wine passes OpenCL on to this machine's driver.

need_packages g++-mingw-w64-x86-64-posix wine wine64

# Wine lacks clSetMemObjectDestructorCallback, which host pointers need.
configure_cross windows x86_64-w64-mingw32 -DUSE_OPENCL_ENABLE_HOST_PTR=OFF
build_targets all -- -k 0

export WINEPREFIX=$cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' LC_ALL=C.UTF-8
WINEPATH=$(for dll in libstdc++-6.dll libwinpthread-1.dll; do
  dirname "$(x86_64-w64-mingw32-g++-posix -print-file-name=$dll)"
done | paste -sd ';')
export WINEPATH
unset TENSORRT_WEBGPU_LIBRARY # It names a library for Linux.
work=$(mktemp -d)
trap 'wineserver --kill; rm -rf "$work"' EXIT
mkdir -p "$WINEPREFIX"
wineserver --persistent
wineboot >/dev/null 2>&1

ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" --exclude-regex digits_c

echo "-- The DLL, from C and from C++"
model=$root/examples/digits/digits.onnx
# On OpenCL this example needs host pointers.
[[ $(TENSORRT_OPENCL_LIBRARY=none wine "$build/bin/digits_c.exe" "$model") == "cpu: 7"* ]]
cmake --install "$build" --prefix "$work/prefix" >/dev/null
cmake -S "$root/tests/package" -B "$work/app" -G Ninja -Dtensorrt_DIR="$work/prefix/lib/cmake/tensorrt" \
  --toolchain "$root/cmake/x86_64-w64-mingw32.cmake" >/dev/null
cmake --build "$work/app" >/dev/null
cp "$work/prefix/bin/libtensorrt.dll" "$work/app"
for app in app_shared app_static; do
  [[ $(wine "$work/app/$app.exe" "$model") == "class 1, error caught"* ]]
done

echo "-- The command, as a server and as its client"
command=(env -u WINEPATH wine "$work/prefix/bin/tensorrt.exe")
read -r _ _ address < <("${command[@]}" serve --key secret --port 0 2>/dev/null)
cp "$model" "$work/цифры数字.onnx"
"${command[@]}" bench "$work/цифры数字.onnx" --remote "$address" --key secret --device cpu --runs 2
