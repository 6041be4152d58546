# shellcheck shell=bash disable=SC2154
# The manual's examples and links.
need_packages python3-dev espeak-ng
command -v node >/dev/null || need_packages nodejs
command -v npm >/dev/null || need_packages npm
python_env
relay_tvm_env
"$root/src/web/build.sh"

# The Python package, from the objects that build/ has already.
nanobind=$cache/nanobind-3.1
[[ -d $nanobind ]] || "$python" -m pip install --quiet --target "$nanobind" 'nanobind==3.1.*'
trap 'configure -DTENSORRT_BUILD_PYTHON=OFF' EXIT
configure -DTENSORRT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python" \
  -Dnanobind_DIR="$nanobind/nanobind/cmake"
build_targets tensorrt tensorrt_cli tensorrt_python

PATH=$build/bin:$(dirname "$python"):$PATH PYTHONPATH=$build/python \
  TENSORRT_TVM_PYTHON=$tvm_python TENSORRT_TVM_MODELS=${TENSORRT_TVM_MODELS:-$cache/tvm-models} \
  "$python" -m pytest -p no:cacheprovider --quiet -rs "$root/tests/docs"
