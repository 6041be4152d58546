# shellcheck shell=bash disable=SC2154,SC2030
# The gtest suites under AddressSanitizer, UndefinedBehaviorSanitizer and LeakSanitizer, those with
# threads under ThreadSanitizer, and the OpenCL kernels under Oclgrind. Any report fails it.
(
  configure_sanitized
  build_targets all
  # A child inherits the locks of this sanitizer's allocator, which another thread may hold.
  export GTEST_FILTER=-Lifetime.AForkedChildCanDestroyButNotRun
  # The package test builds apps that have no sanitizer.
  ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" --exclude-regex '^package$'
)

(
  build=$build/threads
  configure -DTENSORRT_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
    -DCMAKE_{C,CXX}_FLAGS_DEBUG='-O1 -g1 -fsanitize=thread'
  build_targets {cpu,device,executor,opencl,rpc,vm}_test
  TSAN_OPTIONS="halt_on_error=1 allocator_may_return_null=1" \
    ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)" \
    --tests-regex '^(cpu|device|executor|opencl|rpc|vm)$'
)

# shellcheck source=tests/suites/oclgrind.sh
source "$root/tests/suites/oclgrind.sh"
