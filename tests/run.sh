#!/usr/bin/env bash
# Installs what the tests need, builds them and runs them.
#
#   tests/run.sh            the gtest suites, through CTest
#   tests/run.sh SUITE...   suites that need Python, downloads or other compilers: see tests/suites/
#   tests/run.sh all        the gtest suites, and then every other
#
# With TENSORRT_FULL_TESTS=1, slow suites run in their long form.
set -euo pipefail
# shellcheck source=cmake/setup.sh
source "$(dirname "$0")/../cmake/setup.sh"

suites=$(basename -s .sh "$root"/tests/suites/*.sh)
if [[ $* == all ]]; then
  "$0"
  exec xargs "$0" <<<"$suites"
fi
for suite in "$@"; do
  [[ -f $root/tests/suites/$suite.sh ]] && continue
  echo "There is no suite '$suite'. The suites are:" >&2
  echo "$suites" >&2
  exit 2
done

need_build_packages ccache libgtest-dev libgmock-dev libonnx-testdata locales pkg-config
webgpu_env
configure -DTENSORRT_BUILD_TESTS=ON

if [[ $# -eq 0 ]]; then
  build_targets all
  ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)"
  # CTest sees each program as one test, and so would hide the cases that it skips.
  awk '/: Skipped$/ { getline why } /^\[  SKIPPED \].* ms\)$/ { print "Skipped " $4 " " why }' \
    "$build/Testing/Temporary/LastTest.log"
fi
for suite in "$@"; do
  echo "== Suite $suite"
  (
    # shellcheck source=/dev/null
    source "$root/tests/suites/$suite.sh"
  )
done
