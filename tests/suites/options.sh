# shellcheck shell=bash disable=SC2154
# The library as an app's subdirectory, under the options that the main build does not use.
# The folders lie beside build/, so that ccache can reuse what is the same in all.
build_variant() {
  folder=$build-$1
  shift
  cmake -S "$root/tests/package" -B "$folder" -G Ninja --log-level=WARNING \
    -DTENSORRT_SOURCE="$root" -DCMAKE_BUILD_TYPE=Release -DTENSORRT_WERROR=ON \
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "$@"
  cmake --build "$folder" --parallel "$(nproc)" | tail -n 20
  if [[ -f $folder/tensorrt/lib/libtensorrt.so ]]; then
    strip -o "$folder/stripped.so" "$folder/tensorrt/lib/libtensorrt.so"
    echo "$*: the stripped library has $(stat -c %s "$folder/stripped.so") bytes"
  fi
}

# The app runs $model.
check_variant() {
  build_variant "$@"
  for app in app_shared app_static; do
    [[ $("$folder/$app" "$model") == "class 1, error caught" ]]
  done
}

model=$root/examples/digits/digits.onnx
check_variant static -DBUILD_SHARED_LIBS=OFF
check_variant linked-loader -DUSE_OPENCL_LINK_LOADER=ON -DUSE_OPENCL_ENABLE_HOST_PTR=OFF
check_variant no-opencl -DUSE_OPENCL=OFF

build_targets tensorrt_cli
"$build/bin/tensorrt" compile "$model" -o "$build/digits.tplan" --device cpu
model=$build/digits.tplan
check_variant no-onnx -DUSE_ONNX=OFF
check_variant minimal -DUSE_ONNX=OFF -DUSE_OPENCL=OFF -DUSE_WEBGPU=OFF -DUSE_RPC=OFF \
  -DUSE_TVM=OFF
