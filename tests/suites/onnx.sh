# shellcheck shell=bash disable=SC2154
# The node tests of ONNX 1.22 and of the installed ONNX, and cases that ONNX Runtime answers.
python_env
build_targets onnx_test
if [[ ! -d $cache/onnx-1.22 ]]; then
  "$python" -m pip install --quiet --no-deps --no-compile --target "$cache/onnx-1.22" 'onnx==1.22.*'
fi
released=$cache/onnx-1.22/onnx/backend/test/data
cases=$build/onnx_cases
rm -rf "$cases"
"$python" "$root/tests/onnx/node_cases.py" "$cases/newest"
"$python" "$root/tests/onnx/peer_cases.py" "$cases/peer"
"$python" "$root/tests/onnx/schema_cases.py" "$released/node" "$cases/schema"
ln -s "$released" "$cases/1.22"
for data in "$cases"/*; do
  ONNX_TEST_DATA=$data ONNX_TEST_SET=${data##*/} \
    "$build/bin/onnx_test" --gtest_brief=1 --gtest_filter='Conformance.Cpu'
done
