# shellcheck shell=bash disable=SC2154
# The CPU kernels with NEON, cross-compiled and run under qemu-user.

need_packages g++-aarch64-linux-gnu qemu-user

configure_cross arm aarch64-linux-gnu -DUSE_OPENCL=OFF -DUSE_WEBGPU=OFF -DUSE_ONNX=OFF \
  -DTENSORRT_BUILD_CLI=OFF -DTENSORRT_BUILD_EXAMPLES=OFF
build_targets cpu_test kernels_test os_test
# qemu-user 7.2 fails an assertion of its own when a forked child starts a thread.
export GTEST_FILTER='-*/cl_*:ThreadPool.AForkedChild*'
ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" \
  --tests-regex '^(cpu|kernels|os)$'
