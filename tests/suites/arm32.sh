# shellcheck shell=bash disable=SC2154
# The library for 32-bit ARM, cross-compiled and run under qemu-user.

need_packages g++-arm-linux-gnueabihf qemu-user

configure_cross arm32 arm-linux-gnueabihf -DUSE_OPENCL=OFF -DUSE_WEBGPU=OFF -DUSE_ONNX=OFF \
  -DTENSORRT_BUILD_CLI=OFF -DTENSORRT_BUILD_EXAMPLES=OFF
build_targets {cpu,kernels,os,vm}_test
# qemu-user 7.2 fails an assertion of its own when a forked child starts a thread.
export GTEST_FILTER='-*/cl_*:ThreadPool.AForkedChild*'
ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" \
  --tests-regex '^(cpu|kernels|os|vm)$'
